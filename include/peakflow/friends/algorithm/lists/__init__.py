"""Put each user's list of recommendations together, alike for the estimator and for the job."""
