"""Noticing repeated failures, halting for them, and recovering from crashes."""
