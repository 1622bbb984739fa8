"""A student of your own: the lower layers of a BERT-like model, which encode faster.

isogloss-train data=starter student=minilm student._target_=examples.student.LowerLayers student.layers=6
"""

from dataclasses import dataclass

from sentence_transformers import SentenceTransformer

from isogloss.training.students.base import BuildContext
from isogloss.training.students.pretrained import Pretrained


@dataclass
class LowerLayers(Pretrained):
    layers: int = 6

    def build(self, context: BuildContext) -> SentenceTransformer:
        model = super().build(context)
        transformer = model[0].auto_model
        del transformer.encoder.layer[self.layers :]
        transformer.config.num_hidden_layers = len(transformer.encoder.layer)
        return model
