"""isogloss-embed: a vector for each line of a file."""

from typing import Any

from isogloss.cli.runner import overridden_keys, run

USAGE = """\
Write a unit vector for each line of a file. After an interruption, run the same command again to go on.

  isogloss-embed ckpt=runs/first text=news.sw out=news.sw.npy

  ckpt=   a run folder, .ckpt file, sentence-transformers folder or Hub id
  text=   a sentence on each line, or BUCC's `id TAB sentence`; plain or compressed; encoding= if not UTF-8
  out=    a .npy file; overwrite=true replaces it
  dtype=  float32 (default) or float16

Under torchrun or srun, the ranks share the work. Also ids=, device=, precision=, prompt=. See docs/mining.md.
"""


def main() -> None:
    run("embed", _embed, usage=USAGE, text_keys=("ckpt", "text", "out", "prompt"))


def _embed(config: dict[str, Any]) -> None:
    from isogloss.cli.console import say
    from isogloss.pipelines.embed import EmbedSettings, embed_file

    result = embed_file(EmbedSettings.from_config(config, overridden_keys()))
    if result.finished:
        say(f"Wrote {result.rows:,} vectors of {result.width} numbers to {result.out}")
    else:
        say(f"The first rank has done its share. The last to finish writes {result.out}")
