"""Files on the storage root: their locations, and how they are written and committed safely."""
