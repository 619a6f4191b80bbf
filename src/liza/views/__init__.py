"""`state.yaml` and the other files that show the board to people."""
