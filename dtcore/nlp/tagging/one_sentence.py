"""Tagging a sentence a call. Making the arrays and kernels for a corpus takes far longer than tagging a dozen words."""

from typing import Any

import numpy as np

from dtcore.kernels.tagging.beam import decode
from dtcore.kernels.tagging.contexts import Tokens
from dtcore.kernels.tagging.tag_model import TagPredictor
from dtcore.nlp import templates as t
from dtcore.nlp.tagging.fitted import Fitted

MAX_WORDS = 256


def tag(model: Fitted, words: Any, width: int) -> list[tuple[str, str]] | None:
    """None unless `words` is a list of up to MAX_WORDS strings, and the model reads only their spellings and tags."""
    if "decoders" not in model.caches:
        model.caches["decoders"] = _spelled_columns(model), []
    spelled, idle = model.caches["decoders"]
    if spelled is None or type(words) is not list or len(words) > MAX_WORDS or set(map(type, words)) != {str}:
        return None
    try:
        decoder: _Decoder = idle.pop()
    except IndexError:  # The first call, or other threads have them all.
        decoder = _Decoder(model, spelled)
    codes = decoder.decode(words, width)
    idle.append(decoder)
    return list(zip(words, map(model.tags.__getitem__, codes), strict=True))


def _spelled_columns(model: Fitted) -> dict[int, int] | None:
    """The evidence's form that each of the trees' columns of words holds; None if the model reads more."""
    if model.evidence is None or model.n_fields or model.feature_keys or not model.evidence.forms.are_spellings:
        return None
    forms, spelled = model.evidence.forms.names, {}
    for j, template in model.asked.items():
        if isinstance(template, t.Spelling) and template.offset == 0 and template._form in forms:
            spelled[j] = forms.index(template._form)
        elif not isinstance(template, t.Tag):
            return None
    return spelled


class _Decoder:
    """Its kernels read arrays that each sentence overwrites. Every token is a word type of its own."""

    def __init__(self, model: Fitted, spelled: dict[int, int]) -> None:
        evidence = model.evidence
        assert evidence is not None
        self._speller, self._start = evidence.forms.speller, np.zeros(2, np.int64)
        self._forms = np.zeros((MAX_WORDS, len(evidence.forms.names)), np.int32)
        cells: dict[int, Any] = {j: np.zeros(MAX_WORDS, np.int32) for j in spelled}
        self._columns = [(cells[j], self._forms[:, form]) for j, form in spelled.items()]
        types, sentence = np.arange(MAX_WORDS, dtype=np.int32), np.zeros(MAX_WORDS, np.int32)
        scorer = evidence.scorer(Tokens(evidence.contexts, self._forms, types, MAX_WORDS, sentence, self._start))
        no_keys = [None] * len(model.histories)
        self._predictor = TagPredictor(model.tag_model, scorer, MAX_WORDS, cells, no_keys, model.judged_floor, None)

    def decode(self, words: list[str], width: int) -> list[int]:
        self._start[1] = len(words)
        self._speller.write(words, self._forms)
        for cells, form in self._columns:
            cells[:] = form
        codes: list[int] = decode(self._predictor, self._start, width, 1)[0].tolist()[0]
        self._predictor.forget(len(words))
        return codes
