"""What Liza knows of each ecosystem and each test runner. No other package names one."""
