"""Names, Spark's settings, and what an operator and a job tell each other."""
