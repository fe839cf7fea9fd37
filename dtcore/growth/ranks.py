"""Sort numeric columns once for many trees, whose small nodes then sort two-byte ranks in place of values."""

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Floats
from dtcore.growth.encoded_table import EncodedTable
from dtcore.threads import run_all

_MISSING_RANK = 65535


def presort_columns(training: EncodedTable, n_threads: int) -> None:
    """Rank the columns that have mixed bins, but for those with too many values. It changes no tree."""
    columns = [j for j, values in training.mixed.items() if _may_have_few_values(values)]
    ranks = np.empty((len(training.codes), len(columns)), np.uint16)

    def rank(place: int) -> NDArray[np.float64]:
        values = np.ascontiguousarray(training.mixed[columns[place]])
        distinct, order = np.unique(values, return_inverse=True)
        ranks[:, place] = np.where(np.isnan(values), _MISSING_RANK, order)
        return np.append(distinct[~np.isnan(distinct)].astype(np.float64), np.nan)

    for place, by_rank in enumerate(run_all(rank, range(len(columns)), n_threads)):
        if len(by_rank) <= _MISSING_RANK:
            training.columns.set_ranks(columns[place], ranks[:, place], by_rank)


def _may_have_few_values(values: Floats) -> bool:
    """False if the first rows already show too many to rank."""
    return len(values) < _MISSING_RANK or len(np.unique(values[: 2 * _MISSING_RANK])) < _MISSING_RANK
