"""The ledger and the result tables: publishing, gates, retention and migration."""
