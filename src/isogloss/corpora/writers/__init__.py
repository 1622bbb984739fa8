"""One writer for each format with named fields."""
