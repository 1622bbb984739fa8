defaults: [common/hydra, _self_]

ckpt: ???
text: ???
out: ???
overwrite: false

ids: auto # whether lines are `id TAB sentence`
encoding: null
dtype: float32 # or float16, for half the disk

device: auto
precision: auto
trust_remote_code: false
prompt: null
