"""Visual Word Aggregation."""
