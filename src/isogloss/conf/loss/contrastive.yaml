# Mean squared error, and beside it InfoNCE against other teacher vectors.
_target_: isogloss.training.objectives.loss.DistillationLoss
mse: 1.0
contrastive: 1.0
similarity: 0.0
temperature: 0.05
negatives: 4096
same_above: 0.9
