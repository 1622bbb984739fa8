"""The n-gram residual: a closed-form model of each language, added to the student's vectors."""
