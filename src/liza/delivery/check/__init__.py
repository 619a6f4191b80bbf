"""`liza check`: the gates on any change, with no goal and no board."""
