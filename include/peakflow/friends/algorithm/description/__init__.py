"""Describe the groups: their names, and how well they hold."""
