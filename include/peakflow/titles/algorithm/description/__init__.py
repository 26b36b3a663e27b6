"""Describe the fitted topics with keywords, representative titles and a map."""
