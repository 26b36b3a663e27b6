"""Prepare the titles: normalise, deduplicate and segment them."""
