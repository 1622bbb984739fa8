"""The folder that one run owns."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from isogloss.errors import UserError, first_line
from isogloss.files import whole_file, write_text


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config, self.metrics, self.summary = path / "config.yaml", path / "metrics.csv", path / "summary.json"
        self.best, self.last = path / "checkpoints" / "best.ckpt", path / "checkpoints" / "last.ckpt"
        self.model, self.report = path / "model", path / "report.html"

    def check_unused(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path} is a file; give out= a folder")
        if self.config.exists():
            raise UserError(f"{self.path} already holds a run; choose another out=, or go on with resume={self.path}")
        for path in (self.metrics, self.summary, self.report, self.model, self.last.parent):
            if path.exists():
                raise UserError(f"{path} would be replaced; choose another out=")

    @contextmanager
    def claim(self, config: dict[str, Any], *, resuming: bool) -> Iterator[None]:
        """Hold the folder against other processes. The lock dies with this one, however it ends."""
        if not resuming:
            self.check_unused()
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise UserError(f"{self.path} is in use by another process; wait for it, or choose another out=") from None
        is_ours = False
        try:
            if not resuming:
                self.check_unused()  # again, now that nobody else can begin
                self.write_config(config)  # from here on the run can be resumed
                is_ours = True
            yield
        except UserError:
            if is_ours and not self.metrics.exists():  # refused before it began: leave the name free
                self.config.unlink(missing_ok=True)
                if is_new:
                    shutil.rmtree(self.path)
            raise
        finally:
            lock.release()

    def write_config(self, config: dict[str, Any]) -> None:
        write_text(self.config, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

    def read_config(self) -> dict[str, Any]:
        if not self.config.is_file():
            raise UserError(f"{self.path} holds no run; give resume= a run folder or one of its checkpoints")
        try:
            config = yaml.safe_load(self.config.read_bytes())
        except yaml.YAMLError as error:
            raise UserError(f"{self.config} is damaged ({first_line(error)}); give resume={self.last}") from error
        if not isinstance(config, dict) or "run_id" not in config:
            raise UserError(f"{self.config} is not a run's; give resume= a run folder or one of its checkpoints")
        return config

    def keep_as_best(self, checkpoint: Path) -> None:
        with whole_file(self.best) as scratch:
            try:
                os.link(checkpoint, scratch)  # checkpoints are replaced, never rewritten, so they can share bytes
            except OSError:
                shutil.copyfile(checkpoint, scratch)
