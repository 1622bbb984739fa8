"""A callback of your own: log how far validation is from a goal, and stop on reaching it.

isogloss-train data=starter callbacks.goal._target_=examples.callback.StopAtGoal callbacks.goal.accuracy=90
"""

import pytorch_lightning as pl


class StopAtGoal(pl.Callback):
    def __init__(self, accuracy: float) -> None:
        self.accuracy = accuracy

    def on_validation_epoch_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        gap = self.accuracy - trainer.callback_metrics["held_out/mean"].item()
        module.log("gap_to_goal", gap, sync_dist=True)
        trainer.should_stop |= gap <= 0
