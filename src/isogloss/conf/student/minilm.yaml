# @package _global_
student:
  name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
teacher:
  candidates:
    - sentence-transformers/paraphrase-MiniLM-L12-v2
    - sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    - sentence-transformers/LaBSE
optimizer:
  lr: 1.0e-4
  embedding_lr: 5.0e-3
