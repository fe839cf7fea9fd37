"""One raw column at prediction, encoded as it was in training."""

import math

import numpy as np
from numpy.typing import NDArray

from dtcore.data.columns import holds_instants, number_cells, sets_of
from dtcore.data.frame import MISSING, UNSEEN, Cells, Sets
from dtcore.data.instants import to_seconds
from dtcore.data.levels import Level
from dtcore.data.matching import AMBIGUOUS, MARKERS, SPACES, Matcher, is_marker, numeral
from dtcore.data.raw import Bags, Categories, Numbers, Raw, as_categories
from dtcore.data.schema import Schema
from dtcore.data.texts import word_bags
from dtcore.data.warn import warn

_SAMPLE = 100


def encode_column(raw: Raw, schema: Schema, j: int, where: str) -> Cells:
    """Encode a column as column `j` of the schema was encoded in training."""
    column = schema.columns[j]
    if column.kind == "categorical":
        return match_codes(as_categories(raw, where), schema.matcher(j), where)
    if column.text:
        # Words are matched exactly: 007 is not 7, and a new word is no cause for a warning.
        bags = word_bags(raw, where)
        return sets_of(bags, np.array(schema.matcher(j).exact_codes(bags.items.levels), np.int32)[bags.items.codes])
    if column.kind == "set":
        if isinstance(raw, Bags):
            return sets_of(raw, match_codes(raw.items, schema.matcher(j), where))
        missing = match_codes(as_categories(raw, where), Matcher(())) == MISSING
        if not missing.all():
            raise TypeError(f"{where} held sets in training, but row {missing.argmin()} holds a single value")
        return Sets(np.zeros(len(missing) + 1, np.int64), np.empty(0, np.int32), missing)
    expected = "dates" if column.datetime else "numbers"
    if isinstance(raw, Numbers):
        floats = number_cells(raw)
        if holds_instants(raw) != column.datetime and not np.isnan(floats).all():
            found = "numbers" if column.datetime else "dates"
            raise ValueError(f"{where} held {expected} in training, but now holds {found}")
        return floats
    raw = as_categories(raw, where)
    values = np.full(len(raw.levels) + 1, np.nan)
    for code in np.flatnonzero(np.bincount(raw.codes.astype(np.intp) + 1)[1:]).tolist():
        if (level := raw.levels[code]) is not None:
            number = _level_number(level, column.datetime)
            if number is None:
                row = np.argmax(raw.codes == code)
                raise ValueError(f"{where} held {expected} in training, but row {row} holds {level!r}")
            values[code] = number
    return values.take(raw.codes)


def _level_number(level: Level, instant: bool) -> float | None:
    """A category in a numeric column: ISO text among instants, else a number, its text or a boolean. Else None."""
    if is_marker(level):
        return math.nan
    try:
        if not isinstance(level, str):
            return None if instant else float(level)
        text = level.strip(SPACES)
        if instant:
            return to_seconds(text)
        return float(text) if numeral(text) is not None or text in ("inf", "-inf") else None
    except (ValueError, OverflowError):
        return None


def match_codes(raw: Categories, matcher: Matcher, where: str | None = None) -> NDArray[np.int32]:
    """Each row's code, or MISSING or UNSEEN. Given `where`, it warns of cells that may be levels in disguise."""
    if raw.written is not None and _is_known_better(raw.written, raw, matcher):
        raw = raw.written
    levels, codes = raw.levels, raw.codes
    if len(codes) < len(levels):
        # A few rows of a categorical that declares many levels.
        levels = [None if code < 0 else levels[code] for code in codes.tolist()]
        codes = np.arange(len(levels))
    recode = [*matcher.find_all(levels), MISSING]
    found = np.array(recode, np.int32).take(codes)
    if min(recode) > UNSEEN:
        return found
    if where is not None and (doubt := _disguise(Categories(codes, levels), found, matcher)):
        warn(f"{where} {doubt}")
    return np.maximum(found, UNSEEN)


def _is_known_better(written: Categories, converted: Categories, matcher: Matcher) -> bool:
    """Whether training had these cells as the file wrote them: one exactly, and more than of the converted ones."""

    def n_found(raw: Categories) -> int:
        return sum(code >= 0 for code in matcher.find_all(raw.levels))

    return not matcher.exact.keys().isdisjoint(written.levels) and n_found(written) > n_found(converted)


def _disguise(raw: Categories, found: NDArray[np.int32], matcher: Matcher) -> str | None:
    """The end of a warning, if new categories are probably old ones. `found` is what the matcher made of each row."""
    outcome = "a new category; give the column the type and spelling that it had in training"
    if len(ambiguous := raw.codes[found == AMBIGUOUS]):
        cell = raw.levels[ambiguous[0]]
        return f"holds {cell!r}, which could be any of several levels of training, so it is {outcome}"
    unseen = raw.codes[found == UNSEEN]
    for marker in sorted(MARKERS.intersection(raw.levels).difference(matcher.exact)):
        if matcher.exact and raw.levels.index(marker) in unseen:
            return f"holds {marker!r}, which is a new category; if it means missing, write None in its place"
    sample = [raw.levels[code] for code in unseen[:: len(unseen) // _SAMPLE + 1].tolist()]
    suspects = [cell for cell in sample if cell is not None and matcher.is_suspect(cell)]
    if 2 * len(unseen) * len(suspects) > len(sample) * np.count_nonzero(found != MISSING):
        cell, level = suspects[0], matcher.nearest(suspects[0])
        return f"mostly holds values such as {cell!r}, but training had such as {level!r}, so each is {outcome}"
    for cell in filter(matcher.is_misspelled, suspects):
        return f"holds {cell!r}, but training had {matcher.nearest(cell)!r}, so it is {outcome}"
    return None
