"""The job runner, and the jobs that all pipelines share. Nothing here imports Airflow."""
