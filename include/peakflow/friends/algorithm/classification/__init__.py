"""Classify the rows outside the cores, in rounds of growing distance."""
