"""What a confined command may reach, and a file for each back end that can enforce it."""
