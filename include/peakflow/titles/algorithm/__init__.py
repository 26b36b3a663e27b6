"""Density K-means on short texts."""
