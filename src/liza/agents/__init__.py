"""One turn of an agent: its launch, socket and transcript. Nothing here knows the board."""
