"""A file format of your own: the interlinear texts of SIL's Toolbox, where each line starts with a marker.

    \\ref story.001
    \\tx Mvua imekatika.
    \\ft The rain has stopped.

From this folder, with any command that reads pairs:

    isogloss-filter pairs=stories.sfm languages=[eng,swh] out=clean.tsv formats.sfm._target_=file_format.Toolbox

The key after `formats.` is the files' suffix. Add `formats.sfm.translation=fte` for another marker.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from isogloss.corpora.formats.memory import Memory, Unit
from isogloss.corpora.formats.table import Format, Table
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.streams import Stream
from isogloss.corpora.text import stream_lines


@dataclass
class Toolbox(Format):
    text: str = "tx"
    translation: str = "ft"

    def open(self, stream: Stream, options: ReadOptions) -> list[Table]:
        return [Memory(stream, partial(self._units, stream, options))]

    def _units(self, stream: Stream, options: ReadOptions) -> Iterator[Unit]:
        """The sides have no language tags, so their languages come from the file's name, `languages=` or the text."""
        parts: list[str] = []
        for line in stream_lines(stream, options.encoding):
            marker, _, value = line.partition(" ")
            if marker == f"\\{self.text}":  # A long sentence takes several lines.
                parts.append(value)
            elif marker == f"\\{self.translation}" or (marker == "\\ref" and parts):
                yield Unit({"source": "" if marker == "\\ref" else value, "target": " ".join(parts)})
                parts = []
        yield Unit({"source": "", "target": " ".join(parts)})
