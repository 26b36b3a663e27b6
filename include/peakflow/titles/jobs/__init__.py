"""The Spark jobs of the title topics."""
