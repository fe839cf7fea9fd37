import itertools
import math
from dataclasses import asdict

import numpy as np
import pytest

from dtcore.nlp.annotating.characters import SpanKeys
from dtcore.nlp.annotating.document import Document, Word
from dtcore.nlp.annotating.edits import casing_of, choose_edits, recase
from dtcore.nlp.annotating.lattice import chances_to_begin
from dtcore.nlp.annotating.scoring import score
from dtcore.nlp.annotating.tally import Tally


def document(*sentences):
    """A token is written as itself, or as token=word+word."""
    found, end = [], 0
    for sentence in sentences:
        found.append([])
        for token, _, words in (each.partition("=") for each in sentence.split()):
            start, end = end, end + len(token)
            found[-1] += [Word(form, form, "X", "_", "_", start, end) for form in (words or token).split("+")]
    return Document("", found)


@pytest.mark.parametrize(
    ("true", "found", "n_aligned"),
    [
        ("a b c", "a b c", 3),
        ("a bc d", "a b c d", 2),
        ("ab a", "a ba", 0),
        ("abc=a+b+c", "a b c", 3),
        ("abc=A+b+c", "ab=a+b c", 3),
        ("du=de+le x", "du x", 1),
        ("abcd=a+b+c+d", "ab=ab+x cd=c+d", 2),
        ("a bc=b+c d", "ab=a+b cd=c+d", 4),
        ("ab=x+y cd=z+w", "a bc=y+z d", 2),
        ("ab cd=c+d", "a bc d", 1),
        ("ab=a+b c", "abc", 0),
    ],
)
def test_words_are_aligned_by_span_and_in_multiword_tokens_by_form(true, found, n_aligned):
    true, found = document(true), document(found)
    expected = 2 * n_aligned / (len(true.sentences[0]) + len(found.sentences[0]))
    assert score(true, found).words == score(found, true).words == expected


def test_each_score():
    true, found = document("a b", "c d", "ef"), document("a b", "c d e f")
    true.sentences[0][0] = Word("a", "_", "X", "_", "Case=Nom|Number=Sing|Typo=Yes", 0, 1)
    found.sentences[0][0] = Word("a", "z", "Y", "_", "Number=Sing|Case=Nom", 0, 1)
    found.sentences[0][1] = Word("b", "z", "Y", "Y", "_", 1, 2)
    found.sentences[1][0] = Word("c", "z", "X", "_", "Case=Nom", 2, 3)
    n_right = {"tokens": 4, "words": 4, "upos": 2, "xpos": 3, "feats": 3, "all_tags": 1, "lemmas": 2}
    assert asdict(score(true, found)) == {"sentences": 2 / 5} | {name: 2 * n / 11 for name, n in n_right.items()}


@pytest.mark.parametrize("n_units", [1, 2, 5, 9])
def test_the_lattice_sums_over_every_way_to_cut(n_units):
    weights = np.random.default_rng(n_units).lognormal(0, 2, (4, n_units))
    weights[np.arange(4)[:, None] + np.arange(n_units) >= n_units] = 0
    totals = np.zeros(n_units)
    for cuts in itertools.product([False, True], repeat=n_units - 1):
        starts = np.flatnonzero([True, *cuts])
        if (lengths := np.diff(starts, append=n_units)).max() <= 4:
            totals[starts] += math.prod(weights[lengths - 1, starts])
    assert chances_to_begin(weights) == pytest.approx(totals / totals[0])


def test_stretches_have_equal_keys_just_when_they_are_equal():
    codes = np.random.default_rng(0).integers(0, 3, 60)
    start, stop = np.triu_indices(61)
    stretches, keys = [tuple(codes[a:b]) for a, b in zip(start, stop, strict=True)], SpanKeys(codes)(start, stop)
    assert len(set(stretches)) == len(set(keys)) == len(set(zip(stretches, keys, strict=True)))


def test_a_fold_gets_the_counts_of_the_others():
    keys, outcomes = [np.array([5, 5, 7], np.uint64), np.array([5, 9], np.uint64)], [np.array([0, 1, 1]), np.array(1)]
    whole, others = Tally.by_fold(keys, outcomes, 2)
    asked = np.array([5, 7, 8, 9], np.uint64)
    assert whole.look_up(asked).tolist() == [[1, 0, 0, 0], [2, 1, 0, 1]]
    assert others[0].look_up(asked).tolist() == [[0, 0, 0, 0], [1, 0, 0, 1]]


@pytest.mark.parametrize(
    ("examples", "form", "result"),
    [
        ([("gemacht", "machen")], "gesagt", "sagen"),
        ([("nejnov\u011bj\u0161\xed", "nov\xfd")], "nejslab\u011bj\u0161\xed", "slab\xfd"),
        ([("d\xe1ndole", "dando\tle"), ("hall\xe1ndole", "hallando\tle")], "mir\xe1ndole", "mirando\tle"),
        ([("wktabh", "w\tktab\th")], "wqlmh", "w\tqlm\th"),
        ([("gemacht", "machen")], "sagt", None),
        ([("gemacht", "machen")], "get", None),
    ],
)
def test_an_edit_carries_over(examples, form, result):
    assert choose_edits(examples)[examples[0]].apply(form) == result


@pytest.mark.parametrize(
    ("example", "form", "edited", "result"),
    [
        (("Don't", "Do\tn't"), "ISN'T", "is\tn't", "IS\tN'T"),
        (("Au", "\xc0\tle"), "Aux", "\xe0\tles", "\xc0\tles"),
        (("Cats", "cat"), "DOGS", "dog", "dog"),
        (("iPods", "iPod"), "\u0130zmir'de", "izmir", "\u0130zmir"),
    ],
)
def test_a_casing_carries_over(example, form, edited, result):
    assert recase(edited, form, casing_of(*example)) == result
