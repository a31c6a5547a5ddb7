"""Private. Behaviour in the skill-and-luck experiment: its table, its curves and its models."""
