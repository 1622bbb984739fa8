# Described in docs/evaluation.md.
defaults:
  - common/hydra
  - common/reading
  - _self_

ckpt: ???
benchmarks: null # tatoeba (or flores, if the model's pivot is not English), sts17, and any of your own
pairs: null
teacher:
  name: null
  prompt: null

# Any key with a _target_ is a benchmark.
tatoeba:
  _target_: isogloss.evaluation.tatoeba.Tatoeba
sts17:
  _target_: isogloss.evaluation.sts17.Sts17
flores:
  _target_: isogloss.evaluation.flores.Flores
  path: null
  split: devtest
bucc:
  _target_: isogloss.evaluation.bucc.Bucc
  path: null
  threshold: null
un:
  _target_: isogloss.evaluation.un.Un
  path: null

out: reports/${now:%Y-%m-%d_%H-%M-%S}
overwrite: false
device: auto
precision: auto
prompt: null
trust_remote_code: false
