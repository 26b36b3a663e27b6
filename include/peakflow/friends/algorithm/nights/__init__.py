"""Carry the groups from one night to the next."""
