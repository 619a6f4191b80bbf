"""Helpers that know nothing of Liza: files, text, times, and reading and writing YAML."""
