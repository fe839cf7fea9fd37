"""A model's state as JSON values and named arrays. What JSON lacks is an object whose "$" key names its type."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.schema import Schema
from dtcore.storage.packing import PackedArray, SparseArray
from dtcore.tree.arrays import TreeArrays
from dtcore.tree.query import Query
from dtcore.tree.tree import Tree
from dtcore.tree.validate import validate

if TYPE_CHECKING:
    from dtcore.storage.archive import Archive

ARRAY_KINDS = "biufmM"
"""The dtype kinds stored as .npy."""
_PLAIN = {str, int, bool, type(None)}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_COMPACT_FORMS: dict[str, Any] = {"packed": PackedArray, "sparse": SparseArray}
_MAX_PADDING = 1 << 27
"""The characters of padding allowed in an array of strings, where one long label widens all the others."""


class StateEncoder:
    """Collects the `schemas` and `arrays` that encoded values refer to."""

    def __init__(self, compact: bool) -> None:
        self._forms = _COMPACT_FORMS if compact else {}
        self.unpacked_bytes = 0
        """Of the arrays that were given a compact form."""
        self.schemas: list[Any] = []
        self.arrays: dict[str, NDArray[Any]] = {}
        self._schema_numbers: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.bool_ | np.integer | np.floating | np.str_):
            value = float(value) if isinstance(value, np.floating) else value.item()
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"$": "float", "value": repr(value)}
        if isinstance(value, list):
            return value if set(map(type, value)) <= _PLAIN else [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"$": "tuple", "items": self.encode(list(value))}
        if isinstance(value, set | frozenset):
            name = "set" if isinstance(value, set) else "frozenset"
            return {"$": name, "items": sorted(self.encode(list(value)), key=repr)}
        if isinstance(value, dict):
            if all(isinstance(key, str) and key != "$" for key in value):
                return {key: self.encode(item) for key, item in value.items()}
            return {"$": "dict", "keys": self.encode(list(value)), "values": self.encode(list(value.values()))}
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, Query):
            return {"$": "query", "query": self.encode({**vars(value), "values": list(value.values)})}
        if isinstance(value, Schema):
            return {"$": "schema", "number": self._schema(value)}
        if isinstance(value, Tree):
            return self._tree(value)
        raise TypeError(f"a model file cannot hold a {type(value).__name__}")

    def _array(self, array: NDArray[Any]) -> Any:
        for name, form in self._forms.items():
            if (compact := form.of(array)) is not None:
                self.unpacked_bytes += compact.unpacked_bytes
                fields = compact._asdict().items()
                return {"$": name, **{key: self._member(v) if isinstance(v, np.ndarray) else v for key, v in fields}}
        if array.dtype.kind in ARRAY_KINDS:
            return self._member(array)
        if array.dtype.kind not in "UOT":
            raise TypeError(f"a model file cannot hold an array of {array.dtype}")
        kind = "strings" if array.dtype.kind == "U" else "objects"
        return {"$": kind, "shape": list(array.shape), "items": self.encode(array.ravel().tolist())}

    def _member(self, array: NDArray[Any]) -> Any:
        name = f"arrays/{len(self.arrays)}.npy"
        self.arrays[name] = array
        return {"$": "array", "name": name}

    def _schema(self, schema: Schema) -> int:
        if id(schema) not in self._schema_numbers:
            described = schema.to_json()
            if described not in self.schemas:
                self.schemas.append(described)
            self._schema_numbers[id(schema)] = self.schemas.index(described)
        return self._schema_numbers[id(schema)]

    def _tree(self, tree: Tree) -> Any:
        return {
            "$": "tree",
            "schema": self._schema(tree.schema),
            "n_classes": int(tree.n_classes),
            "criterion": tree.criterion,
            "arrays": {name: self._array(array) for name, array in vars(tree.arrays).items()},
            "trust": self.encode(tree.trust),
        }


class StateDecoder:
    """Reads untrusted values. A malformed one raises ValueError, TypeError or LookupError."""

    def __init__(self, schemas: list[Any], archive: "Archive") -> None:
        self._schemas = dict(enumerate(map(Schema.from_json, schemas)))
        self._archive = archive
        self._padding = 0

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return value if set(map(type, value)) <= _PLAIN else [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "$" not in value:
            return {key: self.decode(item) for key, item in value.items()}
        match value["$"]:
            case "float":
                return float(value["value"])
            case "tuple" | "set" | "frozenset" as name:
                return _COLLECTIONS[name](self.decode(value["items"]))
            case "dict":
                return dict(zip(self.decode(value["keys"]), self.decode(value["values"]), strict=True))
            case "array":
                return self._archive.read_array(value["name"])
            case "packed" | "sparse" as name:
                form = _COMPACT_FORMS[name]
                compact = form(*(self._member_or_plain(value[key]) for key in form._fields))
                self._archive.expand(compact.unpacked_bytes)
                return compact.unpack()
            case "strings":
                return self._strings(value["items"]).reshape(value["shape"])
            case "objects":
                return np.fromiter(self.decode(value["items"]), object).reshape(value["shape"])
            case "query":
                return Query(**self.decode(value["query"]))
            case "schema":
                return self._schemas[value["number"]]
            case "tree":
                arrays, trust = TreeArrays(**self.decode(value["arrays"])), self.decode(value["trust"])
                parts = arrays, self._schemas[value["schema"]], value["n_classes"], value["criterion"], trust
                validate(*parts)
                return Tree(*parts)
        raise ValueError(f"it holds a value of the unknown type {value['$']!r:.40}")

    def _member_or_plain(self, value: Any) -> Any:
        """Compact forms do not nest, so each widens the file's bytes only once."""
        return self._archive.read_array(value["name"]) if isinstance(value, dict) else value

    def _strings(self, items: list[str]) -> NDArray[Any]:
        if not isinstance(items, list) or not set(map(type, items)) <= {str}:
            raise ValueError("an array of strings holds something else")
        self._padding += len(items) * max(map(len, items), default=0) - sum(map(len, items))
        return np.array(items, object if self._padding > _MAX_PADDING else str)
