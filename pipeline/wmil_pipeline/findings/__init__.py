"""Which complaints cost stars, where, and what changed: views over `mentions`, and their digest."""
