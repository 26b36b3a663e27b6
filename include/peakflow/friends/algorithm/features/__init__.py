"""Prepare the rows: scale them, collapse equal ones, and sample them."""
