"""The main loop: what can start, who takes it, and with which prompt."""
