# @package _global_
# Reimers and Gurevych (2020). docs/training.md lists where this differs from the paper.
# It sets every key that a student's preset may, so that the method is the same under any student=.
defaults:
  - override /student: xlmr
  - override /loss: mse

teacher:
  name: sentence-transformers/paraphrase-MiniLM-L12-v2
patience: null
batch_size: 64
like_lengths: false
english_share: 1.0
source_balance: 1.0
head: false
head_pairs: 0
lexicon: false
new_tokens: false
keep_known: false
residual: false
gradient_steps: true
drop_misaligned: false
optimizer:
  lr: 2.0e-5
  embedding_lr: 2.0e-5
  embedding_settling: 0.0
  layer_decay: 1.0
  anchor: 0.0
  weight_decay: 0.01
  warmup: 0.1
  warmup_steps: 10000
