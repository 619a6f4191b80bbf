"""Pure rules and their data: no clock, disk or git."""
