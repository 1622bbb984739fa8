# @package _global_
# A pair is counted under the first rule that drops it.
rules:
  duplicate: {_target_: isogloss.filtering.rules.Duplicate, enabled: true}
  length: {_target_: isogloss.filtering.rules.Length, min_words: 1, max_words: 250}
  overlap: {_target_: isogloss.filtering.rules.Overlap, max_overlap: 0.9}
  imbalance: {_target_: isogloss.filtering.rules.Imbalance, max_imbalance: 2.5, in_words: false}
  language: {_target_: isogloss.filtering.rules.Language, enabled: true, cautious: true}
margin_only: false
