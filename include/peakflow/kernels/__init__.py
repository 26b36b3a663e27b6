"""The methods, on arrays in memory. Nothing here imports Airflow or Spark."""
