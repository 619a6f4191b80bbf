"""Getting work onto the integration branch: its checks, the merge queue, and a human's own commits."""
