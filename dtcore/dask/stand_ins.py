"""Fit the stand-ins of categorical columns to rows that are on a cluster, from the sum of the partitions' tallies."""

import operator
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.dask.graph import run, total
from dtcore.dask.partitions import RawRows
from dtcore.dask.survey import Encoder, Surveyed
from dtcore.data.frame import dense_column
from dtcore.growth.stand_ins import LevelCodes, Recoding, tally_columns
from dtcore.growth.target_statistics import folds_of
from dtcore.growth.units import Units, scaled


def fit_stand_ins(
    client: Any, table: Surveyed, recodings: Sequence[Recoding], units: Units
) -> tuple[list[LevelCodes], list[int]]:
    """The stand-ins, and for each partition the rows with weight before it, on which its folds depend. Two passes."""
    if not recodings:
        return [], [0] * len(table.partitions.X)
    sizes = run(client, total(operator.add, table.partitions.map(count_present, table.encoder)))
    first_rows = list(accumulate(sizes[:-1], initial=0))
    tallies = table.partitions.map(tally_rows, table.encoder, recodings, units, each=first_rows)
    counts = run(client, total(add_tallies, tallies))
    return [each for recoding, tally in zip(recodings, counts, strict=True) for each in recoding.fit(tally)], first_rows


def count_present(encoder: Encoder, rows: RawRows) -> list[int]:
    y, weights = encoder.targets(rows, len(rows.y))
    return [len(y) if weights is None else int(np.count_nonzero(weights))]


def tally_rows(
    encoder: Encoder, recodings: Sequence[Recoding], units: Units, first_row: int, rows: RawRows
) -> list[NDArray[np.float64]]:
    frame, y, weights = encoder.present(rows)
    columns: Any = (dense_column(frame, encoder.spec.schema, recoding.column) for recoding in recodings)
    folds, y, weights = folds_of(first_row, len(y)), scaled(y, -units.target), units.exact_weights(weights)
    return [counts for _, counts in tally_columns(recodings, columns, folds, y, weights, encoder.spec.n_classes)]


def add_tallies(a: list[NDArray[np.float64]], b: list[NDArray[np.float64]]) -> list[NDArray[np.float64]]:
    return list(map(operator.add, a, b))
