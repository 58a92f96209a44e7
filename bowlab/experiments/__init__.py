"""`compare` and its tables."""
