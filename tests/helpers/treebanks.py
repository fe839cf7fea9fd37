"""Treebanks of an invented language, whose rules a model can learn and apply to new words.

Nouns end in -o, or in the plural -oj. Verbs end in -as or -is, and their lemmas in -i. "kaj" (and) is written onto the
next noun, and "min" (me) onto the verb. "del" is "de la", but after a verb it is an adverb. "Dr." ends no sentence, and
a number may hold a space.
"""

import atexit
import random
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

from dtcore.nlp import Annotator

SYLLABLES = [consonant + vowel for consonant in "bfgprtvz" for vowel in "aeu"]


def _plain(form, upos):
    return form, form.lower(), upos, upos[0], "_"


def _sentence(draw):
    """A list of (token, words)."""

    def stem():
        return "".join(draw.choices(SYLLABLES[: draw.choice([3, 24])], k=2)) + "t"

    def noun():
        lemma, is_plural = stem() + "o", draw.random() < 0.4
        return lemma + "j" * is_plural, lemma, "NOUN", "N", "Number=Plur" if is_plural else "Number=Sing"

    def alone(*words):
        return [(word[0], [word]) for word in words]

    def joined(*words):
        return [("".join(word[0] for word in words), list(words))]

    root, (ending, tense) = stem(), draw.choice([("as", "Pres"), ("is", "Past")])
    verb = root + ending, root + "i", "VERB", "V", f"Tense={tense}"
    tokens = alone(_plain("La", "DET"), noun())
    if draw.random() < 0.4:
        tokens += joined(_plain("kaj", "CCONJ"), noun())
    if draw.random() < 0.3:
        tokens += [("del", [_plain("de", "ADP"), _plain("la", "DET")]), *alone(noun())]
    if draw.random() < 0.3:
        name = stem().title()
        tokens += alone(_plain(",", "PUNCT"), _plain("Dr.", "NOUN"), (name, name, "PROPN", "N", "_"))
    tokens += joined(verb, _plain("min", "PRON")) if draw.random() < 0.3 else alone(verb)
    if draw.random() < 0.3:
        tokens += alone(_plain("del", "ADV"))
    if draw.random() < 0.3:
        tokens += alone(_plain(f"{draw.randrange(1, 99)} 000", "NUM"), noun())
    if draw.random() < 0.2:
        tokens += joined(_plain("do", "ADV"), _plain("n't", "PART"))
    return tokens + alone(_plain(draw.choice(".!"), "PUNCT"))


def treebank(n_sentences, seed=0, spaces=True):
    """CoNLL-U, with a paragraph of every five sentences."""
    draw, lines = random.Random(seed), []
    for number in range(n_sentences):
        tokens, n_words = _sentence(draw), 0
        lines += ["# newpar"] * (number % 5 == 0) + [f"# sent_id = {number}"]
        for (token, words), (following, _) in zip(tokens, [*tokens[1:], ("La", [])], strict=True):
            misc = "_" if spaces and following not in ",.!" else "SpaceAfter=No"
            if len(words) > 1:
                lines.append("\t".join([f"{n_words + 1}-{n_words + len(words)}", token, *"_" * 7, misc]))
                misc = "_"
            for word in words:
                n_words += 1
                lines.append("\t".join([str(n_words), *word, *"___", misc]))
        lines.append("")
    return "\n".join(lines) + "\n"


@cache
def saved(name, text):
    """A file that holds the text until the process ends.

    Python 3.12 keeps every name that `pathlib` has seen, so a new folder for each fit would read as a leak.
    """
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, name)
    path.write_text(text, "utf-8")
    return path


def fit_annotator(conllu, heldout=None, **options):
    paths = [text and saved(name, text) for name, text in (("train", conllu), ("heldout", heldout))]
    return Annotator(**{"n_jobs": 1, **options}).fit(*paths)


@cache
def trained_annotator():
    return fit_annotator(treebank(300))


def text_of(conllu):
    """Check the format's rules, heads aside, and give back the text that the tokens and their MISC spell."""

    def unescaped(spaces):
        plain = {"s": " ", "t": "\t", "r": "\r", "n": "\n"}
        return re.sub(r"\\(u....|.)", lambda match: plain.get(match[1]) or chr(int(match[1][1:], 16)), spaces)

    assert conllu.splitlines() == conllu.split("\n")[:-1] and (not conllu or conllu.endswith("\n\n"))
    text, ids = "", []
    for block in conllu.split("\n\n")[:-1]:
        lines = block.removeprefix("# newpar\n").split("\n")
        ids.append(int(lines[0].removeprefix("# sent_id = ")))
        shown, n_words, range_end = "", 0, 0
        for cells in (line.split("\t") for line in lines[2:]):
            assert len(cells) == 10 and all(cell and cell == cell.strip() for cell in cells)
            first, _, last = cells[0].partition("-")
            assert int(first) == n_words + 1
            if n_words >= range_end:
                misc = dict(note.split("=") for note in cells[9].split("|") if note != "_")
                after = "" if misc.get("SpaceAfter") == "No" else unescaped(misc.get("SpacesAfter", " "))
                text += unescaped(misc.get("SpacesBefore", "")) + cells[1] + after
                shown += cells[1] + " " * bool(after)
            else:
                assert not last and cells[9] == "_"
            if last:
                range_end = int(last)
                assert range_end > int(first) and set(cells[2:9]) == {"_"} and len(cells[1].split()) == 1
            else:
                n_words += 1
        assert n_words >= range_end and lines[1] == "# text = " + shown.rstrip()
    assert ids == list(range(1, len(ids) + 1))
    return text
