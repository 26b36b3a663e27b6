"""One reader for each file format. Each yields the file's rows in batches."""
