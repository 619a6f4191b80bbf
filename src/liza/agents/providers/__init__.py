"""Coding CLIs. An adapter says how to start one and how to read it; it never spawns, waits or retries."""
