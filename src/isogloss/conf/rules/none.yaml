# @package _global_
defaults: [default, _self_]

rules:
  duplicate: {enabled: false}
  length: {min_words: null, max_words: null}
  overlap: {max_overlap: null}
  imbalance: {max_imbalance: null}
  language: {enabled: false}
