"""Counted triples of strings in a model file."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from dtcore.models.saved import require, take

Triple: TypeAlias = tuple[str, str, str]


def counts_state(counts: Counter[Triple]) -> dict[str, Any]:
    columns = [[triple[j] for triple in counts] for j in range(3)]
    return {"columns": columns, "counts": np.array(list(counts.values()), np.int32)}


def counts_from_state(state: Mapping[str, Any]) -> Counter[Triple]:
    columns, counts = take(state, "columns", list), take(state, "counts", np.ndarray)
    require(counts.dtype == np.int32 and counts.ndim == 1 and bool((counts > 0).all()), "counts")
    require(len(columns) == 3 and all(isinstance(column, list) for column in columns), "words")
    require(all(isinstance(text, str) and text for column in columns for text in column), "words")
    return Counter(dict(zip(zip(*columns, strict=True), counts.tolist(), strict=True)))
