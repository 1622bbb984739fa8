# Mean squared error alone.
contrastive: 0.0
similarity: 0.0
