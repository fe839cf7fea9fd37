"""Where sentences begin. One may begin at any token, and one does after a blank line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts
from dtcore.models.saved import take
from dtcore.nlp.annotating.characters import Kind, Runs, is_terminal
from dtcore.nlp.annotating.judge import CASES_PER_CALL, Answered, Cases, Judge, Learning
from dtcore.nlp.annotating.neighbours import Tokens, Traits
from dtcore.nlp.annotating.tally import Tally, is_contradicted, is_ruled_out, joint_key
from dtcore.nlp.corpus import Offsets
from dtcore.nlp.statistics import Keys, key_of
from dtcore.threads import row_chunks

SETTLED_SHARE = 0.002
"""Where fewer of such pairs of tokens than this had a sentence between them, a new one is no candidate."""
OPENING_SHARE = 0.01
"""Unless the second token has begun sentences so often, against its other uses."""
BRACKET_REACH = 15
FAR = 60
"""Distances in tokens are not told apart beyond this."""
_QUOTES = set("\xab\xbb"), set("\u201c\u201d\u201e")


class Joints:
    """Describes the places before tokens."""

    def __init__(self, tokens: Tokens, traits: Traits) -> None:
        self.tokens, self.traits = tokens, traits
        is_sign = tokens.last_kind > Kind.DIGIT
        ending = np.where(is_sign, traits.shape[tokens.forms.codes], tokens.last_kind)
        self.pairs: Keys = joint_key(np.roll(ending, 1), tokens.first_kind)
        """For each place, a key for how the token before it ends and the next one begins."""
        ends = np.array([not form[0].isalnum() and is_terminal(form[-1]) for form in tokens.forms.values])
        may_begin = np.isin(tokens.first_kind, (Kind.CAPITAL, Kind.CASELESS, Kind.DIGIT, Kind.OPENING))
        self.guess: NDArray[np.bool_] = np.roll(ends[tokens.forms.codes], 1) & may_begin
        """Whether a sentence begins at each place, for pairs of which training has shown nothing else."""
        self._stretches = Runs(tokens.opens_paragraph | np.roll(is_sign, 1))
        """Each ends with punctuation, or with its paragraph."""
        self._depth = starts(tokens.first_kind == Kind.OPENING) - starts(tokens.last_kind == Kind.CLOSING)
        """Before each token, how many more brackets have been opened than closed."""
        upos = traits.upos[tokens.forms.codes]
        is_verb = (upos == key_of("VERB")) | (upos == key_of("AUX"))
        self._n_marked = np.array([starts(is_verb), starts(tokens.first_kind == Kind.CAPITAL)])
        """Before each token, how many are likely verbs, and how many have a capital. These tell a heading."""

    def cases(self, places: Offsets, usual: Runs) -> Cases:
        """`usual` are the sentences that the `pairs` alone would give."""
        tokens, traits = self.tokens, self.traits
        forms = tokens.forms_at(places, range(-3, 3))
        lower, shape, upos, tag = (
            dict(zip(range(-3, 3), each[forms], strict=True))
            for each in (traits.lower, traits.shape, traits.upos, traits.tag)
        )
        low, high = tokens.paragraphs.around(places)
        is_spaced = tokens.is_spaced[places]
        spaces = 4 * tokens.is_spaced[places - 1] + 2 * is_spaced + tokens.is_spaced[np.minimum(places + 1, high - 1)]
        pair = self.pairs[places]
        begin, stop = self._stretches.around(places - 1)[0], self._stretches.around(places)[1]
        sign_before, opener = tokens.forms_at(begin, (-1, 0))
        sign_after = tokens.forms.codes[stop - 1]
        contexts = [
            pair,
            joint_key(pair, spaces),
            joint_key(lower[-1], tokens.first_kind[places]),
            joint_key(lower[0], shape[0]),
            joint_key(lower[0], pair),
            joint_key(lower[-1], lower[0]),
            joint_key(lower[-2], lower[-1]),
            joint_key(lower[0], lower[1], shape[0]),
            joint_key(lower[-2], pair),
            joint_key(lower[1], pair),
            joint_key(shape[-1], shape[0]),
            joint_key(shape[-2], shape[-1], shape[0]),
            joint_key(shape[-1], shape[0], shape[1]),
            joint_key(shape[-3], shape[-2], shape[-1]),
            joint_key(shape[0], shape[1], shape[2]),
            joint_key(tag[-1], pair),
            joint_key(tag[0], pair),
            joint_key(tag[-1], tag[0]),
            joint_key(tag[-2], tag[-1], pair),
            joint_key(tag[0], tag[1], pair),
            joint_key(upos[-2], upos[-1], upos[0], upos[1]),
            joint_key(upos[-3], upos[-2], upos[-1], pair),
            joint_key(upos[0], upos[1], upos[2], pair),
            joint_key(traits.lower[sign_before], pair),
            joint_key(traits.lower[sign_after], pair),
            joint_key(traits.lower[opener], pair),
        ]
        first, last = usual.around(places - 1)[0], usual.around(places)[1]
        numbers = [
            *traits.n_inside[forms[2:4]],
            (traits.n_first[forms[3]] + 0.1) / (traits.n_inside[forms[3]] + 1),
            *traits.n_inside_lower[forms[2:4]],
            (traits.n_inside_lower[forms[3]] + 0.5) / (traits.n_inside[forms[3]] + 0.5),
            *traits.length[forms[1:4]],
            *np.minimum([places - begin, stop - places, places - low, high - places, high - low], FAR),
            *np.minimum([places - first, last - places], FAR),
            *(self._n_marked[:, places] - self._n_marked[:, first]) / (places - first),
            *(self._n_marked[:, last] - self._n_marked[:, places]) / (last - places),
            self._depth[places] - self._depth[np.maximum(places - BRACKET_REACH, low)],
            self._depth[np.minimum(places + BRACKET_REACH, high)] - self._depth[places],
            *(tokens.last_kind[places - 1], tokens.first_kind[places], is_spaced),
        ]
        return Cases.of(contexts, numbers)


Split: TypeAlias = tuple[Joints, NDArray[np.bool_]]
"""A text of training, and whether each of its tokens begins a sentence."""


@dataclass(frozen=True, eq=False)
class SentenceSplitter:
    pairs: Tally
    """By `Joints.pairs`, how often a sentence did not begin there, and how often one did."""
    judge: Judge

    @classmethod
    def learn(
        cls, folds: Sequence[Sequence[Split]], heldout: Sequence[Split] | None, learning: Learning
    ) -> "SentenceSplitter":
        """A fold may hold its text in several layouts."""
        texts = [(joints.pairs, begins, ~joints.tokens.opens_paragraph) for fold in folds for joints, begins in fold]
        pairs = Tally.by_fold([keys[free] for keys, _, free in texts], [true[free] for _, true, free in texts], 2)[0]

        def answered(layouts: Sequence[Split]) -> Answered:
            parts = []
            for joints, begins in layouts:
                usual, places = _screen(joints, pairs)
                parts.append((*joints.cases(places, Runs(usual)), begins[places]))
            contexts, numbers, answers = map(np.hstack, zip(*parts, strict=True))
            return Answered(Cases(contexts, numbers), answers)

        return cls(pairs, Judge.learn(list(map(answered, folds)), answered(heldout) if heldout else None, learning))

    def begins(self, joints: Joints, n_threads: int) -> NDArray[np.bool_]:
        """Whether each token begins a sentence."""
        begins, doubtful = _screen(joints, self.pairs)
        usual = Runs(begins)
        for rows in row_chunks(len(doubtful), CASES_PER_CALL):
            begins[doubtful[rows]] = self.judge.log_odds(joints.cases(doubtful[rows], usual), n_threads) > 0
        _keep_quotes_on(begins, joints.tokens)
        return begins

    def state(self) -> dict[str, Any]:
        return {"pairs": self.pairs.state(), "judge": self.judge.state()}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "SentenceSplitter":
        return cls(Tally.restore(take(state, "pairs", dict), 2), Judge.restore(take(state, "judge", dict)))


def _keep_quotes_on(begins: NDArray[np.bool_], tokens: Tokens) -> None:
    """Move the ends of sentences outside their quotation marks. A treebank may lack the marks that new text has.

    Languages turn them either way, so they are paired by their order, in paragraphs that have an even number.
    """
    for marks in _QUOTES:
        places = np.flatnonzero([written in marks for written in tokens.written])
        paragraphs = tokens.paragraphs.of_item[places]
        for opening, closing in places[np.bincount(paragraphs)[paragraphs] % 2 == 0].reshape(-1, 2).tolist():
            if begins[opening + 1]:
                begins[opening : opening + 2] = True, False
            if begins[closing]:
                begins[closing] = False
                if closing + 1 < len(begins) and tokens.first_kind[closing + 1] != Kind.PUNCTUATION:
                    begins[closing + 1] = True


def _screen(joints: Joints, pairs: Tally) -> tuple[NDArray[np.bool_], Offsets]:
    """Whether a sentence begins at each token by the commoner answer for its pair; and the places left in doubt."""
    counts, is_free = pairs.look_up(joints.pairs), ~joints.tokens.opens_paragraph
    is_learned = is_free & is_contradicted(joints.guess, counts)
    begins = np.where(is_learned, counts[1] > counts[0], joints.guess | ~is_free)
    may_open = (joints.traits.n_first > OPENING_SHARE * joints.traits.n_inside)[joints.tokens.forms.codes]
    return begins, np.flatnonzero(is_learned & (may_open | ~is_ruled_out(counts, SETTLED_SHARE)[1]))
