"""What is released is never taken back: interface.txt pins every public name, signature, default and flag.

After adding to the interface, run this file as a script to write the list again. Its diff must only add.
"""

import inspect
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from helpers.specimens import SPECIMENS

import dtcore
from dtcore.cli.app import _parser
from dtcore.data.files.options import ReadOptions
from dtcore.data.files.target import Target
from dtcore.export.formats import FORMATS
from dtcore.export.rules import LinearFunction
from dtcore.models.trees import PruningPath
from dtcore.nlp.annotating import document, scoring
from dtcore.nlp.files.read import CorpusFile
from dtcore.nlp.lm import reports
from dtcore.nlp.tagging import report
from dtcore.nlp.templates import Conjunction

PINNED = Path(__file__).with_name("interface.txt")
REFERENCE = Path(__file__).parent.parent / "docs" / "api.md"
RETURNED = {
    "LinearFunction": LinearFunction,
    "PruningPath": PruningPath,
    "read_table's y": Target,
    "tagger's Report": report.Report,
    "Confusion": report.Confusion,
    "SpanScores": report.SpanScores,
    "Document": document.Document,
    "a document's word": document.Word,
    "annotator's Scores": scoring.Scores,
    "language model's Report": reports.Report,
    "Explanation": reports.Explanation,
    "Part": reports.Part,
    "PathStep": reports.PathStep,
    "a & b": Conjunction,
    "a reader's sentences": CorpusFile,
}
NOT_BUILT_BY_USERS = (
    dtcore.Condition,
    dtcore.Evaluation,
    dtcore.Node,
    dtcore.Query,
    dtcore.Reason,
    dtcore.Rule,
    dtcore.Step,
    dtcore.Table,
    dtcore.Tree,
)


def signature(function):
    found = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in found.parameters.values() if each.name != "self"]
    by_name = sorted((each for each in parameters if each.kind == each.KEYWORD_ONLY), key=lambda each: each.name)
    ordered = sorted([each for each in parameters if each.kind != each.KEYWORD_ONLY] + by_name, key=lambda p: p.kind)
    return str(inspect.Signature(ordered))


def members(cls):
    inherited = dir(cls.__mro__[-2]) if issubclass(cls, tuple | dict | np.ndarray) else ()
    names = {*dir(cls), *getattr(cls, "__dataclass_fields__", ()), *inspect.get_annotations(cls)} - set(inherited)
    if hasattr(cls, "get_params"):
        names -= set(cls().get_params())
    for name in sorted(names):
        if not name.startswith("_"):
            member = getattr(cls, name, None)
            yield f"    .{name}{signature(member) if inspect.isroutine(member) else ''}"


def library():
    learned = {dtcore.Table: set(vars(dtcore.Table({})))}
    judged = [kind(oob_score=True, random_state=0) for kind in (dtcore.ForestClassifier, dtcore.ForestRegressor)]
    fitted = [model.fit(np.eye(4), [0, 1, 0, 1]) for model in judged]
    for model in (*fitted, *(specimen.fit(80) for specimen in SPECIMENS.values())):
        learned.setdefault(type(model), set()).update(vars(model).keys() - model.get_params().keys())
    for module in map(import_module, ["dtcore", "dtcore.nlp", "dtcore.dask", "dtcore.nlp.kenlm"]):
        for name in module.__all__:
            value = getattr(module, name)
            called = callable(value) and value not in NOT_BUILT_BY_USERS
            yield f"{module.__name__}.{name}{signature(value) if called else ''}"
            if isinstance(value, type):
                yield from members(value)
                yield from (f"    .{each}" for each in sorted(learned.get(value, ())) if not each.startswith("_"))
    for name, cls in RETURNED.items():
        yield name
        yield from members(cls)


def choices():
    yield f"read_table's options: {' '.join(sorted(ReadOptions.__annotations__))}"
    yield f"export's formats: {' '.join(sorted(FORMATS))}"
    (commands,) = (action.choices for action in _parser()._actions if action.choices)
    for name, command in commands.items():
        yield f"dtcore {name}"
        for action in command._actions:
            among = f" {{{','.join(action.choices)}}}" if action.choices else ""
            default = "" if action.default in (None, "==SUPPRESS==") else f" = {action.default!r}"
            yield f"    {' '.join(action.option_strings) or action.metavar}{among}{default}"


@pytest.mark.skipif(find_spec("distributed") is None, reason="the list includes dtcore.dask")
def test_the_interface_is_the_pinned_one():
    assert [*library(), *choices()] == PINNED.read_text("utf-8").splitlines()


def test_the_reference_names_every_public_name():
    names = re.findall(r"^(?:dtcore(?:\.nlp(?:\.kenlm)?|\.dask)?|    )\.(\w+)", PINNED.read_text("utf-8"), re.MULTILINE)
    assert names and set(names) - set(re.findall(r"\w+", REFERENCE.read_text("utf-8"))) == set()


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in (*library(), *choices())), "utf-8")
