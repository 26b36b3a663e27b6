"""The `peakflow` command."""
