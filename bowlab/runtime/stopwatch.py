"""What work costs from cold, even when parts of it were done before and reused."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

_reused = threading.local()


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """The result of `work`, and its seconds plus those that it was charged."""
    start = _clock()
    result = work()
    return result, _clock() - start


def charge(seconds: float) -> None:
    """Count the cost of a reused result in every `timed` call under way in this thread."""
    _reused.seconds = getattr(_reused, "seconds", 0.0) + seconds


def once(work: Callable[[], Result]) -> Callable[[], Result]:
    """A function that does `work` when it is first called, and charges for it after that."""
    done: list[tuple[Result, float]] = []

    def recall() -> Result:
        if done:
            charge(done[0][1])
        else:
            done.append(timed(work))
        return done[0][0]

    return recall


def _clock() -> float:
    return time.perf_counter() + getattr(_reused, "seconds", 0.0)
