"""Density peaks, classification in rounds, and nearest friends."""
