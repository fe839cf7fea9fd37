"""Trees for language: corpora, templates and the models built on them."""

from dtcore.nlp.corpus import NEW_DOCUMENT
from dtcore.nlp.files.read import read_tagged, read_text
from dtcore.nlp.templates import (
    Ambiguity,
    Entropy,
    Field,
    Frequency,
    Lower,
    Prefix,
    Sentence,
    Shape,
    Suffix,
    Tag,
    Window,
    Word,
    WordList,
)

__all__ = [
    "NEW_DOCUMENT",
    "Ambiguity",
    "Entropy",
    "Field",
    "Frequency",
    "Lower",
    "Prefix",
    "Sentence",
    "Shape",
    "Suffix",
    "Tag",
    "Window",
    "Word",
    "WordList",
    "read_tagged",
    "read_text",
]
