"""Vocabularies and their histograms: one module per algorithm."""
