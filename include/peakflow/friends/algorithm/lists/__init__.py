"""Each user's list of recommendations, made alike for the estimator and for the job."""
