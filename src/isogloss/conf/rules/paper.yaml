# @package _global_
# Artetxe and Schwenk (2019).
defaults: [default, _self_]

rules:
  length: {min_words: 3, max_words: 80}
  overlap: {max_overlap: 0.5}
  imbalance: {max_imbalance: 2.0, in_words: true}
  language: {cautious: false}
margin_only: true
