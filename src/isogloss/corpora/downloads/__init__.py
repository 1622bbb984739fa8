"""Training pairs from OPUS and the Hugging Face Hub."""
