"""Files of every format version load for ever, and give the answers that they gave when they were saved.

The files in version*/ are never written again. For a new specimen or version, run this file as a script: it adds what
is absent from the folder of the current version.
"""

import json
import zipfile
from pathlib import Path

import pytest
from helpers.answers import answers, recorded_answers
from helpers.specimens import SPECIMENS

import dtcore
from dtcore.models.saved import KINDS
from dtcore.storage import FORMAT_VERSION

FOLDER = Path(__file__).with_name(f"version{FORMAT_VERSION}")
FILES = sorted(FOLDER.parent.glob("version*/*.dtcore"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_file_gives_its_recorded_answers(path, tmp_path):
    expected = recorded_answers(path)
    model = dtcore.load(path)
    assert answers(model) == expected
    model.save(tmp_path / "again")
    assert answers(dtcore.load(tmp_path / "again")) == expected


def test_every_kind_has_a_file():
    assert {type(dtcore.load(path)).__name__ for path in FOLDER.glob("*.dtcore")} == set(KINDS)


def test_the_files_hold_both_compact_forms_of_arrays():
    with zipfile.ZipFile(FOLDER / "regression-forest.dtcore") as archive:
        state = archive.read("model.json")
    assert b'"$":"packed"' in state and b'"$":"sparse"' in state


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, specimen in SPECIMENS.items():
        if not (path := FOLDER / f"{name.replace(' ', '-')}.dtcore").exists():
            model = specimen.fit(200)
            model.save(path, **({"compress": True} if name == "compressed language" else {}))
            path.with_suffix(".json").write_text(json.dumps(answers(model)) + "\n")
