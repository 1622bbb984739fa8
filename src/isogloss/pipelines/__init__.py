"""The jobs, each a plain function that takes settings and returns its result."""
