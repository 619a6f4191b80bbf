"""Running a process: its environment, its sandbox, and ending all that it started."""
