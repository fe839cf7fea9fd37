"""What the names of tags say: the spans that they mark, and the views of those that have parts.

Spans may be marked as IOB1, IOB2, IOE, BIOES, BILOU, BMES or BMEWO. A view is the case of NNIS4-----A----, the type of
B-PER or the number of Case=Nom|Number=Sing. Few pairs of whole tags are met often enough to count. Pairs of views are,
and they show agreement.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.warn import warn
from dtcore.nlp.corpus import Codes, Offsets

MAX_VIEWS = 5
MIN_BITS = 0.2
_SEPARATORS = re.compile(r"(?<=.)[-|:;+._,](?=.)")
_SYNONYMS = {"M": "I", "L": "E", "U": "S", "W": "S"}
_OUTSIDE = {"O", "o"}
_SPELLINGS = [
    re.compile(r"(?P<prefix>[BIESMLUW])-(?P<type>.+)"),
    re.compile(r"(?P<prefix>[BIESMLUW])_(?P<type>.+)"),
    re.compile(r"(?P<prefix>[biesmluw])[-_](?P<type>.+)"),
    re.compile(r"(?P<type>.+)[-_](?P<prefix>[BIESMLUW])"),
    re.compile(r"(?P<prefix>[BIESMLUW])(?P<type>)"),
]
_STANDARD = re.compile(r"[BIESLU]-")
Marks: TypeAlias = dict[str, tuple[str, str]]
"""By tag, its prefix (B, I, E or S) and its type."""


def _find_marks(tags: Sequence[str]) -> tuple[Marks, list[str]]:
    """The tags of the commonest spelling, and the strays: those that are neither of it nor O."""
    matches = max(([match for match in map(each.fullmatch, tags) if match] for each in _SPELLINGS), key=len)
    marks = {each[0]: (_SYNONYMS.get(prefix := each["prefix"].upper(), prefix), each["type"]) for each in matches}
    return marks, [tag for tag in tags if tag not in marks and tag not in _OUTSIDE]


def _has_long_span(marks: Marks) -> bool:
    """Whether some type has a tag that opens it and one that goes on. Parts of speech are unlikely to by chance."""
    found = set(marks.values())
    return any(("I", kind) in found or ("E", kind) in found for prefix, kind in found if prefix == "B" and kind)


def marks_spans(tags: Sequence[str]) -> bool:
    """Whether at least half of the tags belong to a scheme, and do not just look so, as parts of speech may."""
    marks, strays = _find_marks(tags)
    if not marks or 2 * len(strays) > len(tags):
        return False
    if not any(kind for _, kind in marks.values()):
        return _letters_mark_spans(set(marks), set(tags), bool(strays))
    is_standard = not strays and all(map(_STANDARD.match, marks))
    has_opening = any(prefix == "B" or tag.startswith("I-") for tag, (prefix, _) in marks.items())
    has_outside = any(tag in _OUTSIDE or tag == "0" for tag in tags)
    return is_standard or _has_long_span(marks) or (has_opening and has_outside)


def _letters_mark_spans(letters: set[str], tags: set[str], has_strays: bool) -> bool:
    """For tags without a type. Any set of classes may have a few letters among its names."""
    if letters >= {"B", "I"} or letters >= {"B", "M", "E"}:
        return True
    is_io_or_ioe = "I" in letters and letters <= {"I", "E", "S"} and len(tags) > 1
    return not has_strays and (letters >= {"B", "E"} or is_io_or_ioe)


def warn_of_strays(tags: Sequence[str]) -> None:
    """Name the tags that do not fit, if the others mark spans."""
    marks, strays = _find_marks(tags)
    if strays and ((scored := marks_spans(tags)) or _has_long_span(marks)):
        listed = ", ".join(map(repr, strays[:5])) + f" and {len(strays) - 5:,} more" * (len(strays) > 5)
        outcome = "such a tag counts as outside any span, like O" if scored else "these are most, so no span is scored"
        warn(f"tags such as {next(iter(marks))!r} mark spans, but not {listed}; {outcome}")


def parse(tags: Sequence[str]) -> tuple[NDArray[Any], Codes, list[str]]:
    """The prefix (B, I, E, S or O) and the type's code of each tag and then of the sentence's edge; and the types."""
    marks = _find_marks(tags)[0]
    names = sorted({kind for _, kind in marks.values()})
    index = {name: code for code, name in enumerate(names)}
    coded = {tag: (prefix, index[kind]) for tag, (prefix, kind) in marks.items()}
    prefixes, kinds = zip(*(coded.get(tag, ("O", -1)) for tag in (*tags, "O")), strict=True)
    return np.array(prefixes), np.array(kinds, np.int32), names


def neighbours(codes: Codes, start: Offsets, edge: int) -> tuple[Codes, Codes]:
    """The tag before and the tag after each token, `edge` at the ends of a sentence."""
    before, after = np.roll(codes, 1), np.roll(codes, -1)
    filled = np.diff(start) > 0
    before[start[:-1][filled]] = after[start[1:][filled] - 1] = edge
    return before, after


def learn_roles(
    tags: Sequence[str], codes: Codes, start: Offsets, labelled: NDArray[np.bool_] | None
) -> NDArray[np.int32]:
    """A SpanRole (transitions.pxd) for each tag and the sentence's edge, in the scheme that the corpus mostly keeps."""
    roles = np.tile(np.array([-1, -1, 0, 0], np.int32), (len(tags) + 1, 1))
    if not marks_spans(tags):
        return roles
    prefix, kind, _ = parse(tags)
    begins, inside, ends = prefix == "B", prefix == "I", prefix == "E"
    if not begins.any():
        return roles
    known = np.ones(len(codes), np.int32) if labelled is None else labelled.astype(np.int32)
    opens_known, closes_known = ((known & beside) > 0 for beside in neighbours(known, start, 1))
    before, last = neighbours(codes, start, len(tags))[0], spans(tags, codes, start)[1]
    opening = codes[(kind[before] != kind[codes]) & opens_known]
    # In IOB1, I opens a span, and B only parts two of one type.
    continues = begins if inside[opening].sum() > begins[opening].sum() else inside | ends
    roles[:, 0] = np.where(continues, kind, -1)
    roles[:, 1] = np.where(begins | inside, kind, -1)
    closers = {int(kind[tag]): int(tag) for tag in np.flatnonzero(ends)}
    # By how most spans end, so that a stray E or S does not forbid the ending of all the others.
    endings = Counter(prefix[codes[last[closes_known[last]]]].tolist())
    unfinished = (inside | (begins & (endings["S"] >= endings["B"]))) & (endings["E"] > endings["I"])
    free = np.flatnonzero(~continues[:-1] & ~unfinished[:-1])
    roles[:, 2], roles[:, 3] = unfinished, tags.index("O") if "O" in tags else free[0] if len(free) else 0
    for tag in np.flatnonzero(unfinished):
        roles[tag, 3] = closers.get(int(kind[tag]), roles[tag, 3])
    return roles


def spans(tags: Sequence[str], codes: Codes, start: Offsets) -> tuple[Offsets, Offsets, Codes]:
    """The first token, last token and type (see `parse`) of each span. As in conlleval, a stray I opens a span."""
    prefix, kind, _ = parse(tags)
    opens, closes = np.isin(prefix, ["B", "S"]), np.isin(prefix, ["E", "S"])
    before, after = neighbours(codes, start, len(tags))
    own = kind[codes]
    first = np.flatnonzero((own >= 0) & (opens[codes] | closes[before] | (kind[before] != own)))
    last = np.flatnonzero((own >= 0) & (closes[codes] | opens[after] | (kind[after] != own)))
    return first, last, own[first]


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
