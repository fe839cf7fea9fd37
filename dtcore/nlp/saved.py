"""What the models that take templates share: templates by name, from queries and in a model file."""

import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import reduce
from typing import Any

from dtcore.models.model import Model
from dtcore.models.options import NONE, Valid, is_whole, option
from dtcore.models.saved import take
from dtcore.nlp import templates as t
from dtcore.tree.query import Query

MAX_TREES = 10_000
_BY_NAME: dict[str, type[t.Template]] = {
    cls.__name__: cls
    for cls in (
        *(t.Word, t.Lower, t.Prefix, t.Suffix, t.Shape, t.Tag, t.Field, t.Ambiguity, t.Frequency, t.WordList),
        *(t.Window, t.Sentence, t.Entropy, t.Lexicon, t.Feature, t.Number),
    )
}


def named_by(queries: Iterable[Query]) -> list[t.Template]:
    """The templates whose names the queries ask about."""
    return [
        reduce(operator.and_, map(_parse, str(name).split(" & "))) for name in dict.fromkeys(q.column for q in queries)
    ]


def _parse(name: str) -> t.Template:
    if match := re.fullmatch(r"([a-z]+)(\d*)(?:\[(-?\d+)(?::(-?\d+))?\])?", name):
        with suppress(KeyError, TypeError, ValueError):
            template = _BY_NAME[match[1].title()](*(int(number) for number in match.groups()[1:] if number))
            if template.name == name:
                return template
    raise ValueError(f"a query asks about {name!r}, which names no template; list the templates in `templates`")


def to_stored(template: Any) -> list[Any]:
    """A template in the types that a model file holds."""
    if isinstance(template, t.Conjunction):
        return ["&", *map(to_stored, template._joined)]
    if type(template) not in _BY_NAME.values():
        raise TypeError(f"a model file cannot hold the template {template!r}")
    return [type(template).__name__, *(getattr(template, field.name) for field in fields(template))]


def from_stored(stored: Any) -> t.Template:
    """The inverse of `to_stored`, for untrusted input."""
    kind, *values = stored
    if kind == "&":
        return t.Conjunction(tuple(_BY_NAME[name](*rest) for name, *rest in values))
    return _BY_NAME[kind](*values)


def up_to(most: int, least: int = 1) -> Valid:
    return Valid(f"a whole number from {least} to {most:,}", lambda value: is_whole(value) and least <= value <= most)


@dataclass(kw_only=True, eq=False, repr=False)
class TemplateModel(Model):
    """A model file holds the `templates` option as plain lists."""

    templates: Sequence[t.Template] | None = option(None, NONE, t.TEMPLATES)

    def _stored_options(self) -> dict[str, Any]:
        return {**super()._stored_options(), "templates": None}

    def _state(self) -> dict[str, Any]:
        return {**super()._state(), "templates": list(map(to_stored, self.templates or ()))}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        self.templates = list(map(from_stored, take(state, "templates", list))) or None
