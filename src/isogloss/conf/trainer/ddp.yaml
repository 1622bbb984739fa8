# Every GPU of this machine, with no launcher.
defaults:
  - gpu
  - _self_

strategy: ddp
devices: auto
