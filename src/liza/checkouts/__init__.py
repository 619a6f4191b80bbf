"""Task worktrees, the pool of checkouts for reviews and gates, and their setup."""
