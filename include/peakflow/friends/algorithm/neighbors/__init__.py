"""Nearest-neighbour search, which every later stage uses."""
