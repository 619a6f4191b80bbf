"""The report of a goal, as one HTML page."""
