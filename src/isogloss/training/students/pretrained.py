"""A student that starts from a published model, a folder, a run or a checkpoint."""

from sentence_transformers import SentenceTransformer

from isogloss.encoders.loading import load_model
from isogloss.training.students.base import BuildContext, Student


class Pretrained(Student):
    def build(self, context: BuildContext) -> SentenceTransformer:
        trust = context.settings.trust_remote_code
        return load_model(self.name or "", key="student.name", device=context.device, trust_remote_code=trust)
