"""Starting a Spark job: its conf, its environment, and what its cluster must have."""
