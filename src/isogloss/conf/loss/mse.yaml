# Mean squared error alone.
defaults:
  - contrastive
  - _self_

contrastive: 0.0
