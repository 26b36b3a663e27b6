"""Find each user's nearest members of the same group."""
