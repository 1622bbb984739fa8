"""Words and their translations, learned from text alone."""
