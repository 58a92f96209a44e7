"""The ways of making a vocabulary."""
