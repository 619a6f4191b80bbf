"""Getting checked work to the user: shipping a branch, and its pull request."""
