"""How likely an unknown word is to be spelled as it is: Kneser-Ney over the bytes of the rarest training words."""

import numpy as np

from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.nlp.lm.grams import NGramModel
from dtcore.nlp.lm.kneser_ney import estimate_kneser_ney, gram_columns
from dtcore.nlp.lm.passages import END, CodedPassage
from dtcore.nlp.lm.workspace import Workspace

N_SYMBOLS = 258
"""The two marks of every vocabulary, then the bytes of UTF-8, which spell any script."""
ORDER = 4
MAX_WORDS = 50_000
LONGEST = 40
"""Bytes. Longer words, such as addresses, are not learned from."""


def learn_spelling(spellings: Vocabulary) -> NGramModel:
    """From a text's words, commonest first. Each counts once, since new words resemble rare ones."""
    rarest = np.arange(max(2, len(spellings) - MAX_WORDS), len(spellings))
    start = spellings.start
    letters, start, _ = spellings.take(rarest[start[rarest + 1] - start[rarest] <= LONGEST]).arrays()
    codes = np.insert(letters.astype(np.int32) + 2, start[1:], END)
    run = gram_columns(ORDER, N_SYMBOLS).run(None, CodedPassage(codes, np.zeros(len(start) - 1, bool)))
    return estimate_kneser_ney([run], [1] * ORDER, N_SYMBOLS, Workspace())
