"""The pairs of a run: cleaned, cached, and drawn in steps."""
