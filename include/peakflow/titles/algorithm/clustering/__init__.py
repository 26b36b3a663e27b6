"""Choose the number of topics and the starting centres, and run the K-means rounds."""
