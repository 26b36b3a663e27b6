"""Where rows and files are kept. Nothing here imports Airflow or Spark."""
