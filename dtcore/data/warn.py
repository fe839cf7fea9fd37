"""Warnings that point at the user's own line."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_IS_SILENCED = ContextVar("is_silenced", default=False)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest caller outside dtcore."""
    if _IS_SILENCED.get():
        return
    frame, depth = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("dtcore."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)


@contextmanager
def silenced() -> Iterator[None]:
    """For work on a table of dtcore's own making, which the user cannot change. Other threads still warn."""
    token = _IS_SILENCED.set(True)
    try:
        yield
    finally:
        _IS_SILENCED.reset(token)
