"""Trees for language: corpora, templates and the models built on them."""

from dtcore.nlp import kenlm as kenlm  # Not in __all__, where it would replace KenLM's own module.
from dtcore.nlp.annotating.annotator import Annotator
from dtcore.nlp.corpus import NEW_DOCUMENT
from dtcore.nlp.expander import Expander
from dtcore.nlp.files.read import read_tagged, read_text
from dtcore.nlp.files.senseval import read_senses
from dtcore.nlp.lm.model import LanguageModel, read_arpa
from dtcore.nlp.senses import SenseClassifier
from dtcore.nlp.tagging.tagger import Tagger
from dtcore.nlp.templates import (
    Ambiguity,
    Entropy,
    Field,
    Frequency,
    Lexicon,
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
    "Annotator",
    "Entropy",
    "Expander",
    "Field",
    "Frequency",
    "LanguageModel",
    "Lexicon",
    "Lower",
    "Prefix",
    "SenseClassifier",
    "Sentence",
    "Shape",
    "Suffix",
    "Tag",
    "Tagger",
    "Window",
    "Word",
    "WordList",
    "read_arpa",
    "read_senses",
    "read_tagged",
    "read_text",
]
