"""The Airflow side: operators, task groups and forms. Nothing here imports PySpark."""
