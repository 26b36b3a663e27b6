"""What Airflow remembers of runs, for the command and the Report tab."""
