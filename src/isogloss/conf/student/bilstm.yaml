# @package _global_
student:
  _target_: isogloss.training.students.bilstm.BiLstm
  name: null
batch_size: 128
like_lengths: true
english_share: 0.5
head_pairs: 0
lexicon: false
optimizer:
  lr: 2.0e-3
  embedding_lr: 3.0e-2
  embedding_settling: 0.1
