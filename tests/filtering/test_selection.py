import numpy as np
import pytest

from isogloss.errors import UserError
from isogloss.filtering.selection import Selection

SCORES = np.array([0.5, 1.25, 0.7, 1.25, 0.1], np.float32)
WORDS = np.array([1, 4, 6, 2, 1], np.uint16)


@pytest.mark.parametrize(
    ("limits", "rows"),
    [
        ({}, [1, 3, 2, 0, 4]),
        ({"top": 2}, [1, 3]),
        ({"top": 99}, [1, 3, 2, 0, 4]),
        ({"words": 11}, [1, 3]),
        ({"words": 12}, [1, 3, 2]),
        ({"threshold": 0.7}, [1, 3, 2]),
        ({"threshold": 2}, []),
        ({"top": 4, "words": 100, "threshold": 1}, [1, 3]),
    ],
)
def test_limits(limits, rows):
    assert Selection(**limits).select(SCORES, WORDS).tolist() == rows


@pytest.mark.parametrize("limits", [{"top": 0}, {"top": 0.5}, {"words": "many"}, {"threshold": float("nan")}])
def test_a_bad_limit_is_named(limits):
    with pytest.raises(UserError, match=f"{next(iter(limits))}="):
        Selection.checked(limits)
