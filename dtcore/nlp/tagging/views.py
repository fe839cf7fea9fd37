"""Views of structured tags: the case of NNIS4-----A----, the type of B-PER, the number of Case=Nom|Number=Sing.

Few pairs of whole tags are met often enough to count. Pairs of views are, and they show agreement.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MAX_VIEWS = 5
MIN_BITS = 0.2
_SEPARATORS = re.compile(r"(?<=.)[-|:;+._,](?=.)")


def _attributes(tags: Sequence[str]) -> list[dict[str, str]]:
    length, count = Counter(map(len, tags)).most_common(1)[0]
    if length >= 5 and count >= 0.9 * len(tags) and len(tags) > 30:
        return [{str(place): letter for place, letter in enumerate(tag[:32], 1)} for tag in tags]
    found = []
    for tag in tags:
        parts = tag.split("|") if "=" in tag else _SEPARATORS.split(tag)
        named = (part.partition("=") if "=" in part else (str(k), "", part) for k, part in enumerate(parts[:32], 1))
        found.append({name: value for name, _, value in named})
    return found


def learn_views(tags: Sequence[str], counts: NDArray[np.int64]) -> tuple[list[str], NDArray[np.int32]]:
    """Each view's name, and views x (tags + 1): a code for each tag, and for the sentence's edge. View 0 is the tag."""
    attributes = _attributes(tags)
    common = Counter(name for each in attributes for name in each).most_common(64)
    columns = {name: _number([each.get(name) for each in attributes]) for name, _ in common}

    def bits(codes: NDArray[np.intp]) -> float:
        shares = np.bincount(codes, counts) / counts.sum()
        return float(-(shares * np.log2(shares)).sum())

    views = {"tag": np.arange(len(tags))}
    head = columns.get("1")
    for name in sorted(columns, key=lambda name: -bits(columns[name])):
        codes = columns[name]
        if len(views) > MAX_VIEWS or bits(codes) < MIN_BITS:
            break
        if head is not None and name != "1":
            # A case means more beside its part of speech, if that leaves the view much coarser than the tags.
            joined = _number(list(zip(head.tolist(), codes.tolist(), strict=True)))
            if 4 * joined.max() < len(tags):
                name, codes = f"1+{name}", joined
        if not any(np.array_equal(codes, other) for other in views.values()):
            views[f"tag.{name}"] = codes
    return list(views), np.array([[*codes, len(tags)] for codes in views.values()], np.int32)


def _number(values: Sequence[object]) -> NDArray[np.intp]:
    index: dict[object, int] = {}
    return np.array([index.setdefault(value, len(index)) for value in values], np.intp)
