# docs/configuration.md lists the other arguments of Lightning's Trainer that can be set.
max_steps: null
max_epochs: null
accelerator: auto
precision: auto
gradient_clip_val: 1.0
accumulate_grad_batches: 1
log_every_n_steps: 10
