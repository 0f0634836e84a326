"""For tests that look at a real screen."""

import time

import numpy as np

RED = (255, 0, 0)


def find(image, colour=RED):
    """The middle of all pixels of a colour as (x, y), or None."""
    rows, columns = np.nonzero((np.asarray(image.convert("RGB")) == colour).all(axis=2))
    return np.array([columns.mean(), rows.mean()]) if len(rows) else None


def near(point, wanted, pixels=4):
    return point is not None and np.abs(point - wanted).max() < pixels


def eventually(condition, seconds=240):
    """The limit allows for compiling on a busy machine."""
    deadline = time.monotonic() + seconds
    while (result := condition()) is None or result is False or result is np.False_:
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return result
