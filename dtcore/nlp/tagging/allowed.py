"""The tags that a user allows, or that a partly labelled corpus gives, as the decoder takes them."""

import operator
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts
from dtcore.kernels.tagging.lexicon import AllowedTags
from dtcore.models.options import is_whole
from dtcore.nlp.corpus import Codes


def only_labels(tags: Codes, labelled: NDArray[np.bool_], n_tags: int) -> AllowedTags:
    return AllowedTags(starts(labelled), tags[labelled], n_tags)


def place_of(position: int, n_words: int) -> int:
    """A negative position counts from the end."""
    if not -n_words <= operator.index(position) < n_words:
        raise IndexError(f"there is no position {position} in a sentence of {n_words} words")
    return int(position) % n_words


def allow(
    allowed: Mapping[int, str | Iterable[str]], n_words: int, tags: Sequence[str], roles: NDArray[np.int32]
) -> AllowedTags:
    """For one sentence. Words before a restricted one lose the tags after which it could have none of its own."""
    if not isinstance(allowed, Mapping) or not all(is_whole(k) and isinstance(v, Iterable) for k, v in allowed.items()):
        raise TypeError(f"allowed maps positions to tags, as in {{2: {{'VERB', 'AUX'}}}}; it cannot be {allowed!r:.60}")
    index = {tag: code for code, tag in enumerate(tags)}
    masks = np.ones((n_words, len(tags)), bool)
    for position, given in allowed.items():
        names = [given] if isinstance(given, str) else list(given)
        if unknown := [name for name in names if name not in index]:
            raise ValueError(f"allowed names the tag {unknown[0]!r}, which is not among this tagger's tags_")
        place = place_of(position, n_words)
        masks[place] &= np.isin(np.arange(len(tags)), [index[name] for name in names])
        if not masks[place].any():
            raise ValueError(f"allowed leaves position {position} no tag")
    if allowed and (roles[:, 0] >= 0).any():
        _keep_legal(masks, roles)
    masks[masks.all(axis=1)] = False
    return AllowedTags(starts(masks.sum(axis=1)), masks.nonzero()[1].astype(np.int32), len(tags))


def _keep_legal(masks: NDArray[np.bool_], roles: NDArray[np.int32]) -> None:
    """Leave the tags from which the sentence can be finished, by the rule of transitions.pxd."""
    continues, offers, unfinished = roles[:-1, 0], roles[:, 1], roles[:, 2].astype(bool)
    may_precede = ~unfinished
    for mask in masks[::-1]:
        mask &= may_precede[:-1]
        following = continues[mask]
        may_precede = np.isin(offers, following[following >= 0]) | (~unfinished & (following < 0).any())
    if not may_precede[-1]:
        raise ValueError("no sequence of the allowed tags is legal in this tagger's scheme of spans")
