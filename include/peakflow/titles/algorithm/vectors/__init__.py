"""Encode segmented titles as points, and measure their similarity."""
