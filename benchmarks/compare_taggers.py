"""Time the default Tagger beside CRFsuite, from lists of words, on one thread. With --accuracy, score it instead."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dtcore.nlp import SenseClassifier, Tagger, read_tagged

from .corpora import CORPORA, SENSE_WORDS, generated_sentences, sense_examples, shared_file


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


def compare_speed() -> None:
    if os.environ.get("DTCORE_SHARED"):
        train, test = (list(read_tagged(shared_file(CORPORA["english"][part]))) for part in ("train", "test"))
    else:
        train, test = generated_sentences(12_000, seed=0), generated_sentences(2_000, seed=1)
    words, true = [[word for word, _ in each] for each in test], [tag for each in test for _, tag in each]
    sides: dict[str, Any] = {"dtcore": Tagger(n_jobs=1), "CRFsuite": Crf()}
    fits = {name: seconds(side.fit, train) for name, side in sides.items()}
    turns = [{name: seconds(side.tag_sents, words) for name, side in sides.items()} for _ in range(9)]
    tags = {name: statistics.median(turn[name] for turn in turns) for name in sides}
    for name, side in sides.items():
        found = [tag for sentence in side.tag_sents(words) for _, tag in sentence]
        accuracy = statistics.mean(map(str.__eq__, found, true))
        print(f"{name:9} trains in {fits[name]:5.2f} s, tags {len(true) / tags[name]:9,.0f} tokens/s, {accuracy:.2%}")
    print(f"dtcore trains {fits['CRFsuite'] / fits['dtcore']:.1f}x as fast (floor 4x)")
    print(f"dtcore tags {tags['CRFsuite'] / tags['dtcore']:.1f}x as fast (floor 5x)")
    tag = sides["dtcore"].tag
    singly = statistics.median(seconds(lambda each: list(map(tag, each)), words) for _ in range(5))
    print(f"a sentence a call: {len(true) / singly:,.0f} tokens/s, {tags['CRFsuite'] / singly:.1f}x as fast")


def report_accuracy(names: list[str], sizes: list[int]) -> None:
    for name in names:
        if name == "senses":
            for model in ("list", "tree", "forest"):
                scores = [
                    SenseClassifier(model=model).fit(sense_examples(word, "train")).score(sense_examples(word, "test"))
                    for word in SENSE_WORDS
                ]
                print(f"senses, {model}:", *(f"{score:.1%}" for score in scores), f"mean {statistics.mean(scores):.1%}")
            continue
        corpus = CORPORA[name]
        files = {
            part: read_tagged(shared_file(path), **corpus["read"]) for part, path in corpus.items() if part != "read"
        }
        for n_trees in sizes:
            tagger = Tagger(n_trees=n_trees).fit(files["train"], files.get("dev"))
            report = tagger.evaluate(files["test"])
            f1 = "" if report.f1 is None else f", F1 {report.f1:.2%}"
            print(
                f"{name}, {n_trees} trees: {report.accuracy:.2%}, unknown {report.unknown_accuracy:.2%}{f1}", flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", nargs="*", choices=[*CORPORA, "senses"], help="default: all")
    parser.add_argument("--n-trees", nargs="+", type=int, default=[1, 30])
    args = parser.parse_args()
    if args.accuracy is None:
        compare_speed()
    else:
        report_accuracy(args.accuracy or [*CORPORA, "senses"], args.n_trees)
