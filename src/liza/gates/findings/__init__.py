"""One file for each kind of finding, or for a few that belong together: facts in, findings out."""
