"""The teacher: which one reads the pivot, and its vectors."""
