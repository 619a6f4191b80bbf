"""Putting faults into a project's code, to learn whether its tests notice. A file for each language."""
