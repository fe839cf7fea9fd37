"""The columns that a language model's trees ask about."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtcore.data.frame import Frame
from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.nlp import templates as t
from dtcore.nlp.columns import CorpusReading
from dtcore.nlp.corpus import Codes, Offsets
from dtcore.nlp.expansion import Expansion
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.passages import END, UNKNOWN, UNKNOWN_WORD


@dataclass(frozen=True, eq=False)
class PooledColumns:
    """An Expansion whose Word columns hold "<unk>" for new words and for those seen under `min_count` times.

    So the trees learn from rare words what follows a new one, where they would otherwise stop at the root.
    """

    expansion: Expansion
    min_count: int

    @cached_property
    def _pooled(self) -> Codes:
        """By level. The last two entries serve the negative codes."""
        codes, lookup = self.expansion.spelled(t.Word()), self.expansion.lookup("word")
        pooled = np.full(len(lookup) + 2, lookup[UNKNOWN_WORD], np.int32)
        kept = codes[np.append(self.expansion.counts >= self.min_count, [True, True])]
        pooled[kept] = kept
        return pooled

    def pool(self, reading: CorpusReading) -> Frame:
        frame = reading.frame()
        for j, template in enumerate(self.expansion.templates):
            if isinstance(template, t.Word):
                frame.columns[j] = self._pooled[np.asarray(frame.columns[j], np.int32)]
        return frame

    def frame(self, events: Events, rows: Offsets | None = None) -> Frame:
        return self.pool(CorpusReading(self.expansion, events.corpus, rows))

    def levels_of_words(self, vocabulary: Vocabulary) -> Codes:
        """A Word column's level for each word, for the start of a sentence, and for a word that nobody knows."""
        levels, codes = self._pooled[self.expansion.spelled(t.Word())], vocabulary.codes(self.expansion.vocabulary)
        level_of = np.full(len(vocabulary) + 2, self._pooled[-1], np.int32)
        level_of[codes[codes >= 0]], level_of[-2] = levels[:-2][codes >= 0], levels[-2]
        return level_of


def words_of_levels(level_of: Codes, n_levels: int) -> Codes:
    """The inverse of `levels_of_words`, as the kernel's bitsets number words; -1 for a level that none has."""
    word_of = np.full(n_levels, -1, np.int32)
    word_of[level_of[2:-2]] = np.arange(2, len(level_of) - 2)
    word_of[level_of[UNKNOWN]], word_of[level_of[-2]] = UNKNOWN, END
    return word_of
