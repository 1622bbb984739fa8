# Described in docs/export.md.
defaults: [common/hydra, common/reading, _self_]

ckpt: ???
out: ???
vocabulary: null
pairs: null
dtype: float16
onnx: false

device: auto
precision: auto
prompt: null
trust_remote_code: false
