"""Changes to the goal as a whole: its start, sprints, checkpoints, branch and settings."""
