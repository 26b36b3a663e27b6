"""Files on the storage root: their places, their summaries, and the fence."""
