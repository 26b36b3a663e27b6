"""The Spark jobs of the friend groups: find centres, classify, recommend."""
