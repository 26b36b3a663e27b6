"""The friend groups' method on arrays: density peaks, classification and recommendation."""
