"""Scoring and loading beside KenLM, in turns on one thread; and what becomes of junk and of misspellings."""

import argparse
import multiprocessing
import statistics
import string
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import dtcore
from dtcore.nlp import LanguageModel, kenlm

from .language_models import SETTINGS, Text, load
from .large_corpora import anonymous_bytes


def by_states(lm: LanguageModel, text: Text) -> None:
    for sentence in text:
        state = lm.start()
        for word in sentence:
            _, state = lm.advance(state, word)
        lm.advance(state, "</s>")


def by_kenlm_states(model: Any, new_state: Callable[[], Any], text: Text) -> None:
    """Two states take turns, which is KenLM's quickest way."""
    state, following = new_state(), new_state()
    for sentence in text:
        model.BeginSentenceWrite(state)
        for word in sentence:
            model.BaseScore(state, word, following)
            state, following = following, state
        model.BaseScore(state, "</s>", following)


def by_lines(model: Any, lines: list[str]) -> list[float]:
    return list(map(model.score, lines))


def in_turns(calls: dict[str, Callable[[], object]], n_words: int) -> None:
    """The first is the peer."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(9):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    medians = [statistics.median(each) for each in times.values()]
    for name, seconds in zip(calls, medians, strict=True):
        print(f"    {name}: {seconds / n_words * 1e9:,.0f} ns a word, {seconds / medians[0]:.2f}x")


def cost_of_loading(path: Path, mmap: bool, text: Text) -> tuple[float, int]:
    """Seconds until the first score, and the process's own memory after all the text."""
    before, start = anonymous_bytes(), time.perf_counter()
    lm = dtcore.load(path, mmap=mmap)
    lm.log10_prob(text[0])
    seconds = time.perf_counter() - start
    for sentence in text:
        lm.log10_prob(sentence)
    return seconds, anonymous_bytes() - before


def judge_unknown_words(lm: LanguageModel, text: Text) -> str:
    """A misspelling changes one letter of one word. Some are other known words, which may truly be likelier."""
    rng, letters = np.random.default_rng(0), list(string.ascii_lowercase)
    junk = [["".join(rng.choice(letters, rng.integers(2, 9))) for _ in sentence] for sentence in text]
    spelled, misspelled = [], []
    for sentence in text:
        if places := [i for i, word in enumerate(sentence) if word.isalpha() and len(word) >= 3]:
            word = sentence[i := rng.choice(places)]
            k = rng.integers(len(word))
            letter = rng.choice([each for each in letters if each != word[k]])
            spelled.append(sentence)
            misspelled.append([*sentence[:i], word[:k] + letter + word[k + 1 :], *sentence[i + 1 :]])
    clean, random = (-lm.log10_probs(each) / [len(words) + 1 for words in each] for each in (text, junk))
    kept, raised = (
        (random <= np.quantile(clean, 0.9)).mean(),
        (lm.log10_probs(misspelled) > lm.log10_probs(spelled)).mean(),
    )
    return f"random strings kept {kept:.1%}; misspellings that raise a score {raised:.1%}"


def main() -> None:
    import kenlm as peer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", choices=("ptb", "en_mix"), default="en_mix")
    train, heldout, test = load(parser.parse_args().corpus)
    lines, n_words = [" ".join(words) for words in test], sum(map(len, test)) + len(test)
    with tempfile.TemporaryDirectory() as folder:
        arpa = Path(folder, "lm.arpa")
        classed = LanguageModel(n_trees=0, unknown="class").fit(train)
        classed.save_arpa(arpa)
        theirs = peer.Model(str(arpa))
        ours = np.concatenate(list(map(classed.word_log10_probs, test)))
        differences = abs(ours - [score for line in lines for score, _, _ in theirs.full_scores(line)])
        print(f"KenLM on our ARPA file: a word's score differs by at most {differences.max():.1e}")
        print(
            "the defaults with unknown='class':",
            judge_unknown_words(LanguageModel(unknown="class").fit(train, heldout), test),
        )

        bulk = {"KenLM": partial(by_lines, theirs, lines)}
        states = {"KenLM": partial(by_kenlm_states, theirs, peer.State, test)}
        for name in ("ngram3", "default"):
            path, small = Path(folder, name), Path(folder, f"{name}-small")
            lm = LanguageModel(**SETTINGS[name], n_jobs=1).fit(train, heldout)
            print(f"{name}: {judge_unknown_words(lm, test)}")
            lm.save(path)
            lm.save(small, compress=True)
            for how, file, mmap in [("compressed", small, False), ("read", path, False), ("mapped", path, True)]:
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    seconds, memory = pool.apply(cost_of_loading, (file, mmap, test))
                print(f"    {how}: {seconds:.3f} s, {memory / 1e6:.0f} MB, from {file.stat().st_size / 1e6:.0f} MB")
            lm, model = dtcore.load(path, mmap=True), kenlm.Model(path)
            bulk |= {name: partial(lm.log10_probs, test), f"{name} as kenlm.Model": partial(by_lines, model, lines)}
            states[name] = partial(by_states, lm, test)
            states[f"{name} as kenlm.Model"] = partial(by_kenlm_states, model, kenlm.State, test)
        for title, calls in {"in bulk": bulk, "from states": states}.items():
            print(title)
            in_turns(calls, n_words)


if __name__ == "__main__":
    main()
