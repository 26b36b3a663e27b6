"""The title topics' method on arrays: density K-means on short texts."""
