"""Tables and words in, figures and mosaics out."""
