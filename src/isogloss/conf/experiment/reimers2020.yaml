# @package _global_
# Reimers and Gurevych (2020). docs/training.md lists where this differs from the paper.
defaults:
  - override /student: xlmr
  - override /loss: mse

teacher:
  name: sentence-transformers/paraphrase-MiniLM-L12-v2
batch_size: 64
english_share: 1.0
source_balance: 1.0
head_pairs: 0
lexicon: false
keep_known: false
optimizer:
  lr: 2.0e-5
  embedding_lr: 2.0e-5
  embedding_settling: 0.0
  warmup: 0.1
  warmup_steps: 10000
