"""Vectors on disk: written in parts, cached, and shared among processes."""
