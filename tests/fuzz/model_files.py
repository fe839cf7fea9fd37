"""A model file either is refused with a ValueError that names it, or gives a model that is safe to use."""

import io
import json
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from helpers.specimens import SPECIMENS

import dtcore
from fuzz.choices import Choices

PATH = Path("fuzzed.dtcore")
VALUES = [None, True, 0, 1, -1, 2, 3, 70, 2**31 - 1, 2**31, 2**63, 10**30, 0.5, -0.5, 1e308, "", "a", "\ud800", [], {}]
VALUES += [[0], [[]], ["a", 1], {"$": "float", "value": "nan"}, {"$": "float", "value": "inf"}]
NUMBERS = [0, 1, -1, -2, 2, 3, 5, 6, 255, 2**31 - 1, -(2**31), 2**62, 0.5, 1e-320, 1e308, np.inf, -np.inf, np.nan]
DTYPES = ["?", "u1", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">i4", "M8[s]"]


@cache
def saved(name):
    SPECIMENS[name].fit(40).save(PATH, **({"compress": True} if name == "compressed language" else {}))
    return PATH.read_bytes()


def load_and_use(data, specimen, mapped=False):
    PATH.write_bytes(data)
    try:
        model = dtcore.load(PATH, mmap=mapped)
    except ValueError as error:
        assert PATH.name in str(error), error
        return
    repr(model)
    for call in specimen.tour(model):
        with suppress(ValueError, TypeError):  # An altered model may well want other columns than the tour's.
            call()
    model.save(PATH)
    dtcore.load(PATH, mmap=mapped)


def model_bytes(data):
    """Checksums stop nearly all of these, so this tries the container alone."""
    load_and_use(data, SPECIMENS["tree"])


def model_contents(data):
    """Alter the JSON and the arrays of a sound file, and pack them again with the right checksums."""
    choose = Choices(data)
    name = choose.among(list(SPECIMENS))
    with zipfile.ZipFile(io.BytesIO(saved(name))) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    document = json.loads(members.pop("model.json"))
    for _ in range(choose.among([1, 1, 1, 2, 2, 4])):
        if members and choose.among([True, False]):
            member, altered = choose.among(list(members)), io.BytesIO()
            with np.errstate(all="ignore"):
                np.save(altered, alter_array(np.load(io.BytesIO(members[member])), choose))
            members[member] = altered.getvalue()
        else:
            alter_json(document, choose)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for member, content in {"model.json": json.dumps(document), **members}.items():
            archive.writestr(member, content)
    load_and_use(packed.getvalue(), SPECIMENS[name], mapped=choose.among([False, True]))


def alter_array(array, choose):
    how = choose.among(["set", "set", "copy", "step", "step", "fill", "cut", "grow", "type", "shape"])
    if how == "type":
        return array.astype(choose.among(DTYPES))
    if how == "shape":
        return choose.among([array[None], array.ravel(), array.T.copy(), np.zeros((), array.dtype)])
    if how == "grow" or not array.size or not array.ndim:
        return np.resize(array, (len(array) + 1, *array.shape[1:]) if array.ndim else 1)
    if how == "cut":
        return array[: choose.among(range(len(array)))]
    cells, at = array.reshape(-1), choose.among(range(array.size))
    if how == "copy":
        cells[at] = choose.among(cells)
    elif how == "step":
        cells[at] = np.array(float(cells[at].astype(float)) + choose.among([1, -1])).astype(array.dtype)
    else:
        cells[at if how == "set" else slice(at, None)] = np.array(choose.among(NUMBERS)).astype(array.dtype)
    return array


def alter_json(document, choose):
    places, pending = [], [document]
    while pending:
        holder = pending.pop()
        if isinstance(holder, dict):
            keys = list(holder)
        else:  # Long lists of levels would crowd out all else.
            keys = [at for at, item in enumerate(holder) if at < 3 or isinstance(item, dict | list)]
        places += [(holder, key) for key in keys]
        pending += [holder[key] for key in keys if isinstance(holder[key], dict | list)]
    holder, key = choose.among(places)
    how = choose.among(["set", "set", "drop", "swap", "step", "copy"])
    other, other_key = choose.among(places)
    if how == "drop":
        del holder[key]
    elif how == "step" and type(holder[key]) is int:
        holder[key] += choose.among([1, -1])
    elif how == "swap":
        holder[key], other[other_key] = json.loads(json.dumps([other[other_key], holder[key]]))
    else:
        holder[key] = json.loads(json.dumps(other[other_key] if how == "copy" else choose.among(VALUES)))


def seeds():
    random = np.random.default_rng(0)
    files = [saved(name) for name in SPECIMENS]  # Fitted here, so that no fuzzed input is charged the time.
    return {
        model_bytes: files[:1],
        model_contents: [bytes([number]) + random.bytes(24) for number in range(len(SPECIMENS)) for _ in range(8)],
    }
