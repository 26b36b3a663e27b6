"""Databases: connections, column types, bulk writes, and what a pipeline stores."""
