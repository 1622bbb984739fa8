"""Progress bars."""

import logging
import sys
from typing import Any

from tqdm import tqdm

from isogloss.distributed import is_first_process

logger = logging.getLogger(__name__)


def progress(label: str, *, total: float | None, unit: str, show: bool | None = None, **options: Any) -> tqdm:
    """A bar with a rate and the time left. It appears once work has taken two seconds, and seldom writes to a log.

    Unless `show` decides, it appears where isogloss logs at the INFO level, as it does in the commands.
    """
    show = logger.isEnabledFor(logging.INFO) if show is None else show
    return tqdm(
        desc=label,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        delay=2,
        leave=False,
        mininterval=0.2 if sys.stderr.isatty() else 30,
        maxinterval=30,
        disable=not (show and is_first_process()),
        **options,
    )
