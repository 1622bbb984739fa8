"""What a student learns before the first gradient step."""
