"""Rank possible friends by what the friendship graph and the profiles say of them."""
