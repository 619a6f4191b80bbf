"""The board: SQLite, its migrations, and typed queries."""
