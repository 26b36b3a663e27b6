"""Rows as batches of Arrow, which the same functions work on in this process or on Spark."""
