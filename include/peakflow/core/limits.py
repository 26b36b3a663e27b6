"""Limits that the settings and the algorithms share."""

# Every cluster's description passes through the driver, the ledger and the report.
MAX_K = 1000
MAX_FEATURES = 100
