"""Segments: groups that overlap, with no valley between them."""
