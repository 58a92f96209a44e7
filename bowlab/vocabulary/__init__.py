"""What a vocabulary is: centres, quantisation, names, statistics and search."""
