"""Spark jobs, one a step. Nothing here imports Airflow."""
