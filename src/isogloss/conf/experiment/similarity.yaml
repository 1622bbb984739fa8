# @package _global_
# LaBSE, giving up some retrieval to judge similarity better.
defaults:
  - override /student: labse

source_balance: 0.5
head_pairs: 8192
loss:
  mse: 2.0
  similarity: 3.0
  negatives: 8192
optimizer:
  lr: 1.5e-4
  layer_decay: 0.8
  embedding_lr: 4.0e-2
