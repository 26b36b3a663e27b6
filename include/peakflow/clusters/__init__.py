"""Stable ids, lineage and trends, on arrays: one copy for all pipelines and estimators."""
