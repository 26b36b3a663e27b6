"""Days, names, and what an operator and a job tell each other."""
