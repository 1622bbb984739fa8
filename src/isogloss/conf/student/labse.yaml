# @package _global_
student:
  name: sentence-transformers/LaBSE
teacher:
  name: [sentence-transformers/LaBSE, sentence-transformers/paraphrase-MiniLM-L12-v2]
head_pairs: 8192
loss:
  mse: 2.0
  similarity: 1.0
optimizer:
  lr: 1.5e-4
  layer_decay: 0.8
  embedding_lr: 4.0e-2
  anchor: 0
