"""Measuring agents on work whose right outcome is known."""
