"""Tables as Arrow batches, on which the same functions run in this process or on Spark."""
