defaults: [common/hydra, _self_]

ckpt: null
source: null
target: null
source_vectors: null
target_vectors: null
out: ???
overwrite: false

margin: ratio
retrieval: max
k: 4
threshold: auto
gold: null
keep_copies: false

index: auto
recall: 0.95 # what approximate search is tuned to

languages: null # the source's and the target's; by default, from the names of the files
ids: auto # whether lines are `id TAB sentence`
write_ids: false
encoding: null
dim: null # the width of raw vectors
dtype: float32 # and their type

device: auto
precision: auto
trust_remote_code: false
prompt: null
