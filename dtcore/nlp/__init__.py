"""Trees for language: corpora, templates and the models built on them."""

from dtcore.nlp.corpus import NEW_DOCUMENT
from dtcore.nlp.files.read import read_tagged, read_text

__all__ = [
    "NEW_DOCUMENT",
    "read_tagged",
    "read_text",
]
