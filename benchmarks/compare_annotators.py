"""Time and score the Annotator beside UDPipe 1 on French Sequoia, on one thread. With --accuracy, only score it."""

import argparse
import gzip
import json
import statistics
import tempfile
import time
from pathlib import Path

from .compare_taggers import seconds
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
