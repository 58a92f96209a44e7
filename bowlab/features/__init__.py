"""Local descriptors: one module per extractor."""
