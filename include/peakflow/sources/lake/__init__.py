"""Folders that are tables: their formats, and the files that hold their current rows."""
