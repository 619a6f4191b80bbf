"""Changes to tasks: the graph, claims, submissions and verdicts."""
