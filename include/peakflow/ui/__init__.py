"""The Report tab in Airflow."""
