"""Holds only a path that released versions use."""
