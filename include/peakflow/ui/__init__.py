"""The Results pages and the Report tab in Airflow."""

# Airflow fills this in on a run's page, and leaves it as it is on the DAG's.
RUN_PLACEHOLDER = "{RUN_ID}"
