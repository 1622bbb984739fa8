# @package _global_
# The encoder of Artetxe and Schwenk (2019). docs/bilstm.md lists where this differs from the paper.
defaults:
  - override /student: bilstm

objective: translation
teacher:
  name: null
patience: null
batch_size: 256
english_share: 1.0
bilstm:
  vocabulary: 40000
  embedding: 512
  hidden: 512
  layers: 1
decoder:
  embedding: 512
  language_embedding: 32
  hidden: 2048
  dropout: 0.1
  into_english: 0.5
optimizer:
  lr: 1.0e-3
  embedding_lr: 1.0e-3
  embedding_settling: 0.0
  weight_decay: 0.0
  warmup_steps: 4000
