"""The operators and callables that a run is made of."""
