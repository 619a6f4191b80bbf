"""The pre-commit gate. `gate.py` is the way in."""
