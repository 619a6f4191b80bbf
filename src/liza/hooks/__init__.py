"""What provider CLIs call at points of a session. It imports only the standard library, to start fast."""
