"""The keys of every command that loads a model. Checking them needs no torch."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator

from isogloss.settings import Settings, Switch, Text

if TYPE_CHECKING:
    import os

    from isogloss.encoders.encoder import Encoder

type Precision = Literal["auto", "int8", "float", "bfloat16", "float32"]
type Device = Annotated[str | int, BeforeValidator(lambda device: device if isinstance(device, int) else str(device))]


class EncoderSettings(Settings):
    """Mixed into a job's settings, as in `class MineSettings(JobSettings, EncoderSettings)`."""

    device: Device
    precision: Precision
    trust_remote_code: Switch
    prompt: Text | None
    """Put before every sentence, in place of the model's default prompt."""

    @property
    def is_exact(self) -> bool:
        """Whether scores are to be those that float32 gives."""
        return self.precision in ("auto", "float")

    def for_scoring(self) -> Self:
        """In int8 there are so many near ties that breaking them takes longer than int8 saves."""
        return self.model_copy(update={"precision": "float"}) if self.is_exact else self

    def load(self, ckpt: "str | os.PathLike[str]") -> "Encoder":
        from isogloss.encoders.loading import load

        return load(
            ckpt,
            device=self.device,
            precision=self.precision,
            trust_remote_code=self.trust_remote_code,
            prompt=self.prompt,
        )
