"""Time the default Tagger beside CRFsuite, from lists of words, on one thread. With --accuracy, score it instead."""

import argparse
import copy
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from dtcore.nlp import SenseClassifier, Tagger, read_tagged
from dtcore.nlp.tagging.fitted import Fitted

from .corpora import CORPORA, SENSE_WORDS, generated_sentences, sense_examples, shared_file

MODELS: dict[str, dict[str, Any]] = {"tree": {}, "forest": {"n_trees": 30}, "boosted": {"ensemble": "boosted"}}


def crf_features(words: list[str]) -> list[list[str]]:
    """About 20 a token: the word, its affixes and shape, and a window of 2."""
    lower = ["<s>", "<s>", *map(str.lower, words), "</s>", "</s>"]
    shapes = ["<s>", *(f"{word.istitle():d}{word.isupper():d}{word.isdigit():d}" for word in words), "</s>"]
    return [
        [
            "bias",
            "w=" + word,
            "l=" + (low := lower[i + 2]),
            "p1=" + low[:1],
            "p2=" + low[:2],
            "p3=" + low[:3],
            "s1=" + low[-1:],
            "s2=" + low[-2:],
            "s3=" + low[-3:],
            "s4=" + low[-4:],
            "hyphen" if "-" in word else "plain",
            "shape=" + shapes[i + 1],
            "shape-1=" + shapes[i],
            "shape+1=" + shapes[i + 2],
            "l-2=" + lower[i],
            "l-1=" + lower[i + 1],
            "l+1=" + lower[i + 3],
            "l+2=" + lower[i + 4],
            "s3-1=" + lower[i + 1][-3:],
            "s3+1=" + lower[i + 3][-3:],
        ]
        for i, word in enumerate(words)
    ]


class Crf:
    def fit(self, sentences: list[Any]) -> "Crf":
        import pycrfsuite

        trainer = pycrfsuite.Trainer("lbfgs", {"c1": 0.1, "c2": 0.1, "max_iterations": 50}, verbose=False)
        for sentence in sentences:
            trainer.append(crf_features([word for word, _ in sentence]), [tag for _, tag in sentence])
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(os.path.join(folder, "model"))
            self.model = Path(folder, "model").read_bytes()
        self.tagger = pycrfsuite.Tagger()
        self.tagger.open_inmemory(self.model)
        return self

    def tag_sents(self, sentences: list[list[str]]) -> list[list[tuple[str, str]]]:
        return [list(zip(words, self.tagger.tag(crf_features(words)), strict=True)) for words in sentences]


def seconds(work: Callable[[Any], object], given: Any) -> float:
    start = time.process_time()
    work(given)
    return time.process_time() - start


def in_turns(calls: dict[str, Callable[[Any], object]], given: Any, n_turns: int) -> dict[str, float]:
    turns = [{name: seconds(call, given) for name, call in calls.items()} for _ in range(n_turns)]
    return {name: statistics.median(turn[name] for turn in turns) for name in calls}


def compare_speed() -> None:
    if os.environ.get("DTCORE_SHARED"):
        train, test = (list(read_tagged(shared_file(CORPORA["english"][part]))) for part in ("train", "test"))
    else:
        train, test = generated_sentences(12_000, seed=0), generated_sentences(2_000, seed=1)
    words, true = [[word for word, _ in each] for each in test], [tag for each in test for _, tag in each]
    sides: dict[str, Any] = {"dtcore": Tagger(n_jobs=1), "CRFsuite": Crf()}
    fits = {name: seconds(side.fit, train) for name, side in sides.items()}
    calls = {name: side.tag_sents for name, side in sides.items()}
    tags = in_turns({**calls, "singly": lambda each: list(map(sides["dtcore"].tag, each))}, words, 9)
    for name, side in sides.items():
        found = [tag for sentence in side.tag_sents(words) for _, tag in sentence]
        accuracy = statistics.mean(map(str.__eq__, found, true))
        print(f"{name:9} trains in {fits[name]:5.2f} s, tags {len(true) / tags[name]:9,.0f} tokens/s, {accuracy:.2%}")
    print(f"dtcore trains {fits['CRFsuite'] / fits['dtcore']:.1f}x as fast")
    print(f"dtcore tags {tags['CRFsuite'] / tags['dtcore']:.1f}x as fast")
    singly = tags["singly"]
    print(f"a sentence a call: {len(true) / singly:,.0f} tokens/s, {tags['CRFsuite'] / singly:.1f}x as fast")


class WithoutTrees(Fitted):
    judged_floor = 2.0  # No candidate is twice as likely as the best, so the evidence decides alone.


def score(tagger: Tagger, test: list[Any]) -> str:
    report = tagger.evaluate(test)
    return (
        f"{report.accuracy:.2%} (unknown {report.unknown_accuracy:.1%})" if report.f1 is None else f"F1 {report.f1:.2%}"
    )


def calibration(tagger: Tagger, words: list[Any], test: list[Any]) -> str:
    answers = [next(iter(each.items())) for sentence in words for each in tagger.marginals(sentence)]
    true = [token[-1] for sentence in test for token in sentence]
    chances = [chance for _, chance in answers]
    wrong = [chance for (tag, chance), right in zip(answers, true, strict=True) if tag != right]
    sure, sure_of_wrong = (statistics.mean(chance >= 0.999 for chance in each) for each in (chances, wrong))
    return (
        f"marginals expect {1 - statistics.fmean(chances):.2%} errors and make {len(wrong) / len(true):.2%}; "
        f"at 99.9% or more are {sure:.0%} of the words and {sure_of_wrong:.1%} of the errors"
    )


def report_accuracy(name: str, models: list[str]) -> None:
    corpus = CORPORA[name]
    files = {part: read_tagged(shared_file(path), **corpus["read"]) for part, path in corpus.items() if part != "read"}
    test = list(files["test"])
    words = [[token[:-1] if len(token) > 2 else token[0] for token in sentence] for sentence in test]
    taggers = {model: Tagger(**MODELS[model], n_jobs=1) for model in models}
    fits = {model: seconds(partial(tagger.fit, files["train"]), files.get("dev")) for model, tagger in taggers.items()}
    times = in_turns({model: tagger.tag_sents for model, tagger in taggers.items()}, words, 3)
    for model, tagger in taggers.items():
        bare = copy.copy(tagger)
        bare._model_ = WithoutTrees(*(getattr(tagger._model, field.name) for field in fields(Fitted)))
        print(f"{name}, {model}: {score(tagger, test)}, without its trees {score(bare, test)}")
        print(f"    reads and trains in {fits[model]:.1f} s, tags {sum(map(len, words)) / times[model]:,.0f} tokens/s")
        print(f"    {calibration(tagger, words, test)}", flush=True)


def report_senses() -> None:
    for model in ("list", "tree", "forest"):
        scores = [
            SenseClassifier(model=model).fit(sense_examples(word, "train")).score(sense_examples(word, "test"))
            for word in SENSE_WORDS
        ]
        print(f"senses, {model}:", *(f"{score:.1%}" for score in scores), f"mean {statistics.mean(scores):.1%}")


def report_memory(model: str) -> None:
    """Of this whole process, on Linux."""
    import resource

    Tagger(**MODELS[model], n_jobs=1).fit(read_tagged(shared_file(CORPORA["brown"]["train"])))
    print(f"training on Brown peaks at {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6:,.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", nargs="*", choices=[*CORPORA, "senses"], help="default: all")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--memory", choices=MODELS, help="only train this model on Brown")
    args = parser.parse_args()
    if args.memory:
        report_memory(args.memory)
    elif args.accuracy is None:
        compare_speed()
    else:
        for name in args.accuracy or [*CORPORA, "senses"]:
            if name == "senses":
                report_senses()
            else:
                report_accuracy(name, args.models)
