"""Where tokens begin. Any gap between two characters may part two tokens, and any single space may lie within one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts
from dtcore.models.saved import take
from dtcore.nlp.annotating.characters import Characters, Kind, Runs, Spacing, SpanKeys
from dtcore.nlp.annotating.judge import CASES_PER_CALL, Answered, Cases, Judge, Learning
from dtcore.nlp.annotating.lattice import Lattice, Lexicon, Segmented
from dtcore.nlp.annotating.tally import Tally, is_contradicted, is_ruled_out, joint_key
from dtcore.nlp.corpus import Offsets
from dtcore.nlp.statistics import Keys
from dtcore.threads import row_chunks

LETTER_WINDOWS = ((1, 0), (2, 0), (3, 0), (0, 1), (0, 2), (0, 3), (1, 1), (2, 1), (1, 2), (2, 2))
SHAPE_WINDOWS = ((1, 1), (2, 2), (3, 1), (1, 3), (4, 4))
"""How many characters a context reads before the gap, and after it."""
SETTLED_SHARE = 0.002
"""Where a pair of shapes met the rarer answer less often than this, only the usual one is a candidate."""
Screened: TypeAlias = tuple[NDArray[np.bool_], NDArray[np.bool_]]
"""For each gap, whether the only candidate is that a token begins there, and whether there are two candidates."""


class Gaps:
    """Describes the gaps of a text. No context reaches into another paragraph."""

    def __init__(self, characters: Characters) -> None:
        self.characters = characters
        shapes, is_spaced = characters.shapes, characters.is_spaced
        self.pairs: Keys = ((np.roll(shapes, 1).astype(np.int64) << 22 | shapes) << 1 | is_spaced).astype(np.uint64)
        """For each gap, a code for the shapes on its two sides and for whether it holds a space."""
        self.is_free = (characters.spacing <= Spacing.ONE_SPACE) & ~characters.inside_grapheme
        """The gaps that may or may not part tokens."""

        self._is_alphanumeric = characters.kinds <= Kind.DIGIT
        letter_runs = np.where(self._is_alphanumeric & (characters.kinds != Kind.DIGIT), 0, shapes)
        self._paragraphs = Runs(characters.spacing == Spacing.PARAGRAPH)
        self._chunks = Runs(is_spaced)
        """What lies between spaces."""
        self._pieces = Runs(is_spaced | (letter_runs != np.roll(letter_runs, 1)))
        """Runs of letters, of digits, or of one other character."""
        self._letter_keys = SpanKeys(2 * characters.letters + is_spaced)
        self._shape_keys = SpanKeys(2 * shapes + is_spaced)
        self._n_signs = starts(~self._is_alphanumeric)
        signs = np.where(self._is_alphanumeric, 0, np.uint64(1) << (characters.letters % 61).astype(np.uint64))
        self._signs: Keys = np.bitwise_or.reduceat(signs, self._chunks.start[:-1])
        """For each chunk, a bit for each character that is no letter or digit: those of an address give it away."""

    def guess(self) -> NDArray[np.bool_]:
        """Whether a token begins at each gap, for shapes of which training has shown nothing else."""
        characters, is_caseless = self.characters, self.characters.kinds == Kind.CASELESS
        in_word = self._is_alphanumeric & np.roll(self._is_alphanumeric, 1)
        changes_script = is_caseless != np.roll(is_caseless, 1)
        return np.asarray(characters.is_spaced | (self.is_free & (changes_script | ~in_word)))

    def cases(self, gaps: Offsets, lattice: Lattice) -> Cases:
        characters, spelled = self.characters, self.characters.spelling_keys
        low, high = self._paragraphs.around(gaps)
        is_spaced = characters.is_spaced[gaps]

        def at(offset: int) -> Offsets:
            return np.minimum(np.maximum(gaps + offset, low), high)

        def window(keys: SpanKeys, before: int, after: int) -> Keys:
            return joint_key(keys(at(-before), at(after)), is_spaced)

        chunk_start, chunk_stop = self._chunks.around(gaps - 1)[0], self._chunks.around(gaps)[1]
        piece_start, piece_stop = self._pieces.around(gaps - 1)[0], self._pieces.around(gaps)[1]
        earlier_start = self._pieces.around(np.maximum(piece_start - 1, low))[0]
        later_stop = self._pieces.around(np.minimum(piece_stop, high - 1))[1]
        pair = self.pairs[gaps]
        head, tail = spelled(chunk_start, gaps), spelled(gaps, chunk_stop)
        left, right = spelled(piece_start, gaps), spelled(gaps, piece_stop)
        to_next_piece, from_last_piece = spelled(gaps, later_stop), spelled(earlier_start, gaps)
        next_chunk = self._shape_keys(chunk_stop, np.minimum(chunk_stop + 1, high))
        contexts = [
            *(window(self._letter_keys, *each) for each in LETTER_WINDOWS),
            *(window(self._shape_keys, *each) for each in SHAPE_WINDOWS),
            self._letter_keys(at(-2), at(-1)),
            self._letter_keys(at(1), at(2)),
            *(joint_key(pair, key) for key in (head, tail, left, right, to_next_piece, from_last_piece)),
            joint_key(pair, left, right),
            joint_key(pair, head, tail),
            joint_key(pair, tail, next_chunk),
            joint_key(pair, self._signs[self._chunks.of_item[gaps]]),
            joint_key(pair, spelled(chunk_start, self._pieces.around(chunk_start)[1])),
            joint_key(pair, spelled(self._pieces.around(chunk_stop - 1)[0], chunk_stop)),
        ]

        wholes = [head, tail, left, right, spelled(chunk_start, chunk_stop), spelled(piece_start, piece_stop)]
        wholes += [spelled(chunk_start, piece_stop), spelled(earlier_start, piece_stop)]
        numbers = [
            *lattice.numbers(gaps),
            *lattice.lexicon.tokens.look_up(np.array(wholes))[0],
            *(gaps - chunk_start, chunk_stop - gaps, gaps - piece_start, piece_stop - gaps),
            self._n_signs[gaps] - self._n_signs[chunk_start],
            self._n_signs[chunk_stop] - self._n_signs[gaps],
            *(characters.kinds[gaps - 1], characters.kinds[gaps], is_spaced),
        ]
        return Cases.of(contexts, numbers)


@dataclass(frozen=True, eq=False)
class Tokenizer:
    pairs: Tally
    """By the shapes around a gap, how often a token did not begin there, and how often one did."""
    lexicon: Lexicon
    judge: Judge

    @classmethod
    def learn(cls, folds: Sequence[Segmented], heldout: Segmented | None, learning: Learning) -> "Tokenizer":
        texts = [Gaps(fold.characters) for fold in folds]
        keys = [text.pairs[text.is_free] for text in texts]
        pairs = Tally.by_fold(keys, [fold.begins[text.is_free] for fold, text in zip(folds, texts, strict=True)], 2)[0]
        screened = [_screen(text, pairs) for text in texts]
        lexicon, others = Lexicon.by_fold(folds, [is_sure | is_doubtful for is_sure, is_doubtful in screened])

        def answered(text: Gaps, candidates: Screened, true: Segmented, known: Lexicon) -> Answered:
            is_sure, is_doubtful = candidates
            lattice = Lattice(text.characters, is_sure, is_doubtful, known)
            return Answered(text.cases(np.flatnonzero(is_doubtful), lattice), true.begins[is_doubtful])

        held = None
        if heldout is not None:
            text = Gaps(heldout.characters)
            held = answered(text, _screen(text, pairs), heldout, lexicon)
        return cls(pairs, lexicon, Judge.learn(list(map(answered, texts, screened, folds, others)), held, learning))

    def starts(self, characters: Characters, n_threads: int) -> Offsets:
        """The visible characters that begin a token."""
        text = Gaps(characters)
        begins, is_doubtful = _screen(text, self.pairs)
        if len(gaps := np.flatnonzero(is_doubtful)):
            lattice = Lattice(characters, begins, is_doubtful, self.lexicon)
            for rows in row_chunks(len(gaps), CASES_PER_CALL):
                begins[gaps[rows]] = self.judge.log_odds(text.cases(gaps[rows], lattice), n_threads) > 0
        return np.flatnonzero(begins)

    def state(self) -> dict[str, Any]:
        return {"pairs": self.pairs.state(), "lexicon": self.lexicon.state(), "judge": self.judge.state()}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Tokenizer":
        pairs, lexicon = Tally.restore(take(state, "pairs", dict), 2), Lexicon.restore(take(state, "lexicon", dict))
        return cls(pairs, lexicon, Judge.restore(take(state, "judge", dict)))


def _screen(text: Gaps, pairs: Tally) -> Screened:
    counts, guess = pairs.look_up(text.pairs), text.guess()
    always, never = is_ruled_out(counts, SETTLED_SHARE)
    is_learned = text.is_free & is_contradicted(guess, counts)
    return np.where(is_learned, always, guess), is_learned & ~always & ~never
