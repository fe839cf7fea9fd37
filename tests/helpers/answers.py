"""The answers that are recorded beside each frozen model file and pickle."""

import json
from datetime import date, timedelta

import pytest

from dtcore import nlp
from helpers.specimens import with_features

# These use no random numbers, whose streams NumPy may change. Some values are missing, and some new to the models.
ROWS = [
    {
        "size": None if row % 7 == 3 else row / 6 - 2,
        "count": row % 6,
        "tree": ["oak", "elm", "ash", None, "yew"][row % 5],
        "plot": f"p{row * 5 % 47}",
        "day": date(2020, 1, 1) + timedelta(row * 67 % 400),
        "words": {f"w{row % 9}", f"w{row * 3 % 8}"},
        "note": None if row % 11 == 5 else f"W{row % 5}, caf\u00e9 w{row * 3 % 8}! " + "\u597d\u4eba"[: row % 3],
    }
    for row in range(24)
]
TEXT = [line.split() for line in ("B1 a2 a4 B1 B3", "a2 B1 a6 a2 Zed", "B5 B1 B1 a8 a2 a2", "new a2 a58")]
RAW_TEXT = "La zuzuto kajvuvutoj del bato, Dr. Zazat gugutismin del 7 000 batoj. La bato don't!\n\nDr. Bat (ne) batas"
TOKENS = [[(word, word[0]) for word in words] for words in TEXT]


def answers(model):
    """A flat list of strings and numbers."""
    if isinstance(model, nlp.Tagger):
        sentences = with_features(TOKENS) if model._model.feature_keys else TOKENS
        best = [each for tokens in sentences for each in model.nbest(tokens, 1)]
        return [part for tagged, probability in best for part in (" ".join(tag for _, tag in tagged), probability)]
    if isinstance(model, nlp.Annotator):
        return model.annotate(RAW_TEXT).to_conllu().splitlines()
    if isinstance(model, nlp.LanguageModel):
        return [*model.log10_probs(TEXT).tolist(), *model.vocabulary, *model.distribution(["B1"]).tolist()]
    if isinstance(model, nlp.Expander):
        X = model.transform([[(*token, "O") for token in tokens] for tokens in TOKENS])
        cells = (cell for name in X.columns for cell in X[name].tolist())
        return [" ".join(sorted(cell)) if isinstance(cell, frozenset) else cell for cell in cells]
    X = [(words, 2) for words in TEXT] if isinstance(model, nlp.SenseClassifier) else ROWS
    return model.predict(X).tolist() + (model.predict_proba(X).ravel().tolist() if hasattr(model, "classes_") else [])


def recorded_answers(path):
    recorded = json.loads(path.with_suffix(".json").read_text())
    return [pytest.approx(each, rel=1e-5, nan_ok=True) if isinstance(each, float) else each for each in recorded]
