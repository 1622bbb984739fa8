# @package _global_
student:
  name: sentence-transformers/LaBSE
teacher:
  candidates:
    - [sentence-transformers/LaBSE, sentence-transformers/paraphrase-MiniLM-L12-v2]
    - [sentence-transformers/LaBSE, sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2]
    - sentence-transformers/LaBSE
optimizer:
  lr: 3.0e-5
  embedding_lr: 1.0e-2
  anchor: 0
