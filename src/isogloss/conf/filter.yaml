defaults: [common/hydra, common/reading, _self_, rules: default]  # or paper, or none

pairs: ???
out: ???
scores: null  # a file of `score TAB rule`, a row for each pair read
overwrite: false

# Every limit that is given applies. With none, all pairs that pass the rules are kept.
top: null
words: null  # on the source side
threshold: null

# These change the preset in rules/: null leaves a rule as it is there, and false turns it off.
drop_duplicates: null
min_words: null
max_words: null
max_overlap: null
max_imbalance: null
check_language: null
workers: auto  # processes that apply the rules to a large corpus

ckpt: null  # with no model, the rules run alone
k: 4
index: auto  # auto, exact or approximate
recall: 0.95  # that approximate search tunes itself to
device: auto
precision: auto
trust_remote_code: false
prompt: null
