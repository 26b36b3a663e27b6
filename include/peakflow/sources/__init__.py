"""The tables that a run reads, and the plan of its export."""
