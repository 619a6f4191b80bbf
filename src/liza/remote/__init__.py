"""Turns and gates on other machines. Temporal says who does what, and a git repository carries all content."""
