# Every key is described in docs/configuration.md.
defaults:
  - common/hydra
  - common/reading
  - _self_
  - student: auto
  - data: auto
  - loss: contrastive
  - logger: wandb
  - trainer: default
  - callbacks: default
  - experiment: null

objective: distillation
pivot: auto
student:
  _target_: isogloss.training.students.pretrained.Pretrained
  prompt: null
  automatic: false
teacher:
  # auto takes the first of the candidates that reads the pivot.
  name: auto
  candidates:
    - sentence-transformers/all-MiniLM-L6-v2
    - sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    - sentence-transformers/LaBSE
  prompt: null
use_splits: true
test_languages: null
pairs: null
monolingual: null

minutes: null
cpu_minutes: 60
patience: auto
seed: 0
out: runs/${now:%Y-%m-%d_%H-%M-%S}
resume: null
checkpoint_minutes: 10
trust_remote_code: false

data:
  path: null
  max_pairs: 200000
  corpora: null
  dataset: null

batch_size: 64
like_lengths: false
english_share: 0.25
source_balance: 0.0
max_length: 128
held_out: 300
held_out_by: article
drop_misaligned: true
head: auto
head_pairs: 1536
lexicon: auto
new_tokens: true
keep_known: auto
residual: false
gradient_steps: true

# The student that is made when student.name is null.
bilstm:
  vocabulary: 16000
  embedding: 256
  hidden: 256
  layers: 1

# For objective=translation.
decoder:
  embedding: 128
  language_embedding: 32
  hidden: 384
  dropout: 0.1
  into_english: 0.5

# lr and embedding_lr come with the student.
optimizer:
  layer_decay: 1.0
  anchor: 0.003
  embedding_settling: 0.5
  weight_decay: 0.01
  warmup: 0.05
  warmup_steps: null

logger:
  project: isogloss
  entity: null
