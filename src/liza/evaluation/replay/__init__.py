"""`liza eval`: past commits, made again by a bare CLI and by Liza, and scored by their own tests."""
