"""Queries on published results: lookups, members, downloads and sizes."""
