# Mean squared error alone.
contrastive: 0.0
