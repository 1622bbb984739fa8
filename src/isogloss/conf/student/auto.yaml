# @package _global_
# A multilingual model learns from itself with its body frozen, and gains an n-gram residual.
student:
  name: auto
  automatic: true
teacher:
  candidates:
    - sentence-transformers/LaBSE
residual: true
gradient_steps: auto
batch_size: 32
english_share: 0.0
head: false
optimizer:
  lr: 0.0
  embedding_lr: 3.0e-2
  anchor: 0.0
