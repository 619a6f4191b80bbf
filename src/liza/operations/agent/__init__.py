"""Changes to agents: seats, turns, and waking the orchestrator."""
