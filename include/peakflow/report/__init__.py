"""What a run found, as a web page and as plain text."""
