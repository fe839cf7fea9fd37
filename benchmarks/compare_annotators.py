"""Time and score the Annotator beside UDPipe 1 on French Sequoia, on one thread. With --accuracy, only score it."""

import argparse
import gzip
import json
import tempfile
import time
from pathlib import Path

from dtcore.nlp import Annotator
from dtcore.nlp.annotating.document import Document, Word
from dtcore.nlp.annotating.scoring import score
from dtcore.nlp.annotating.treebank import as_document, read_treebank

from .compare_taggers import in_turns, seconds
from .corpora import shared_file

TREEBANKS = {
    "english": ("pos/en_ewt/en_ewt-ud-{}.conllu.gz", "train", "dev"),
    "french": ("pos/fr_sequoia/fr_sequoia-ud-{}.conllu.gz", "train", "dev"),
    "czech": ("pos/cs_mix/cs_mix-{}.conllu.gz", "train", "dev"),
    "chinese": ("pos/zh_gsdsimp/zh_gsdsimp-ud-{}.conllu.gz", "dev", None),
}
"""The files' pattern, the part to train on, and the held-out part."""


def files(name: str) -> list[Path | None]:
    """For training, held out, and for testing."""
    pattern, *parts = TREEBANKS[name]
    return [part and shared_file(pattern.format(part)) for part in (*parts, "test")]


def train_udpipe(train: Path, heldout: Path, folder: Path) -> float:
    """Leave udpipe.model in the folder, unless it is there, and return the CPU time that its training took."""
    from ufal import udpipe

    def sentences(path: Path) -> udpipe.Sentences:
        reader, found = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
        reader.setText(gzip.decompress(path.read_bytes()).decode())
        while reader.nextSentence(sentence := udpipe.Sentence()):
            found.append(sentence)
        return found

    if not (record := folder / "udpipe.json").exists():
        start, default, none = time.process_time(), udpipe.Trainer.DEFAULT, udpipe.Trainer.NONE
        model = udpipe.Trainer.train("morphodita_parsito", sentences(train), sentences(heldout), default, default, none)
        taken = time.process_time() - start
        (folder / "udpipe.model").write_bytes(model)
        record.write_text(json.dumps({"seconds": taken}))
    return json.loads(record.read_text())["seconds"]


def compare_speed(folder: Path) -> None:
    from ufal import udpipe

    train, heldout, test = files("french")
    true, annotator = as_document(read_treebank(test, None)), Annotator(n_jobs=1)
    fits = {
        "UDPipe": train_udpipe(train, heldout, folder),
        "dtcore": seconds(lambda path: annotator.fit(path, heldout), train),
    }
    model = udpipe.Model.load(str(folder / "udpipe.model"))
    pipeline = udpipe.Pipeline(model, "tokenize", udpipe.Pipeline.DEFAULT, udpipe.Pipeline.NONE, "conllu")
    sides = {"UDPipe": pipeline.process, "dtcore": lambda text: annotator.annotate(text).to_conllu()}
    n_words = sum(map(len, true.sentences))
    runs = in_turns(sides, true.text, 9)
    for name, side in sides.items():
        print(f"{name} trains in {fits[name]:.1f} s, and turns {n_words / runs[name]:,.0f} words/s into CoNLL-U")
        (written := folder / f"{name}.conllu").write_text(side(true.text), "utf-8")
        print(score(true, placed_in(true.text, written)), end="\n\n")
    training, annotating = (each["UDPipe"] / each["dtcore"] for each in (fits, runs))
    print(f"dtcore trains {training:.0f}x as fast, and annotates {annotating:.1f}x as fast")


def placed_in(text: str, path: Path) -> Document:
    """A system's CoNLL-U, with offsets into the text that it was given."""
    sentences, end = [], 0
    for sentence in read_treebank(path, None):
        sentences.append([])
        for token in sentence.tokens:
            start = text.index(token.form, end)
            end = start + len(token.form)
            sentences[-1] += [Word(*fields, start, end) for fields in token.words]
    return Document(text, sentences)


def report_accuracy(names: list[str]) -> None:
    for name in names:
        train, heldout, test = files(name)
        annotator, start = Annotator(n_jobs=1), time.process_time()
        annotator.fit(train, heldout)
        print(f"{name}, trained in {time.process_time() - start:.0f} s\n{annotator.evaluate(test)}")
        unbroken = as_document(read_treebank(test, None), paragraphs=False)
        print(f"sentences without paragraphs {score(unbroken, annotator.annotate(unbroken.text)).sentences:.2%}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", nargs="*", choices=list(TREEBANKS), help="default: all")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep UDPipe's model and time here, or reuse them")
    args = parser.parse_args()
    if args.accuracy is None:
        with tempfile.TemporaryDirectory() as scratch:
            (args.keep or Path(scratch)).mkdir(exist_ok=True)
            compare_speed(args.keep or Path(scratch))
    else:
        report_accuracy(args.accuracy or list(TREEBANKS))
