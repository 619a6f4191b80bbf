"""Readings of the board: status, usage, the digest and the HTML page. Nothing here changes it."""
