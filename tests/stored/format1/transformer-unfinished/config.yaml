objective: distillation
teacher:
  name: /tmp/isogloss-stored/teacher/model
languages: null
columns: null
encoding: null
test_languages: null
pairs: null
minutes: null
seed: 0
out: transformer-unfinished
resume: null
checkpoint_minutes: 10
trust_remote_code: false
data:
  path: /tmp/isogloss-stored/data/parallel
  max_pairs: 200000
  corpora: null
  dataset: null
  source: auto
batch_size: 16
like_lengths: false
english_share: 0.25
source_balance: 0.0
max_length: 128
held_out: 300
head_pairs: 1536
lexicon: auto
new_tokens: true
keep_known: auto
loss:
  mse: 1.0
  similarity: 0.0
  temperature: 0.05
  negatives: 4096
  same_above: 0.9
  contrastive: 1.0
bilstm:
  vocabulary: 16000
  embedding: 256
  hidden: 256
  layers: 1
decoder:
  embedding: 128
  language_embedding: 32
  hidden: 384
  dropout: 0.1
  into_english: 0.5
optimizer:
  layer_decay: 1.0
  anchor: 0.003
  embedding_settling: 0.5
  weight_decay: 0.01
  warmup: 0.05
  warmup_steps: null
  lr: 0.003
  embedding_lr: 0.1
logger:
  project: isogloss
  entity: null
  name: csv
trainer:
  max_steps: 40
  max_epochs: null
  accelerator: auto
  precision: 32
  gradient_clip_val: 1.0
  accumulate_grad_batches: 1
  log_every_n_steps: 10
student:
  name: /tmp/isogloss-stored/student
run_id: b3a02c57
