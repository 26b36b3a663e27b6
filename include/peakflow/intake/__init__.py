"""Reading users' files into the database."""
