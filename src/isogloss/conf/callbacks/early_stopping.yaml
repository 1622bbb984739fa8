early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: held_out/mean
  mode: max
  patience: 3
