"""Questions to published results: lookups, members, downloads and sizes."""
