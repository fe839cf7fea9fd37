"""What every model shares, on tables or on text: options by name, a fit that is all or nothing, saving, pickling."""

import inspect
import os
import reprlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cache
from typing import Any, ClassVar, Self, SupportsIndex

import numpy as np

from dtcore.models.options import check_options
from dtcore.models.pickles import Attributes
from dtcore.models.saved import kind_of
from dtcore.models.scikit_learn import not_fitted
from dtcore.threads import thread_pool


class Model:
    """A dataclass of options. As in scikit-learn, the names of what `fit` learns end in an underscore."""

    _PARTS: ClassVar[tuple[str, ...]]
    """The private attributes that `fit` and `_restore` set. A pickle leaves them to a model file."""
    _fitted = False
    _in_transit = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options by name."""
        return {name: getattr(self, name) for name in _defaults(self)}

    def set_params(self, **params: Any) -> Self:
        """Change options. Their values are checked by the next `fit`."""
        known = _defaults(self)
        for name in params:
            if name not in known:
                raise ValueError(f"Invalid parameter {name!r} for {type(self).__name__}, which has {', '.join(known)}")
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        shown = []
        for name, default in _defaults(self).items():
            value = getattr(self, name)
            if type(value) is not type(default) or value != default:
                shown.append(f"{name}={reprlib.repr(value)}")
        return f"{type(self).__name__}({', '.join(shown)})"

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted

    def _require_fitted(self) -> None:
        if not self._fitted:
            raise not_fitted(self)

    @contextmanager
    def _draft(self) -> Iterator[Self]:
        """A twin with nothing learned, for `fit` to fill in. It takes this model's place if the block ends well."""
        check_options(self)
        draft = object.__new__(type(self))
        vars(draft).update({name: value for name, value in vars(self).items() if name[-1] != "_"})
        draft._fitted = True  # So that `fit` can predict with the parts it has made.
        with thread_pool():
            yield draft
        self.__dict__ = vars(draft)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `dtcore.load`. The file holds no code, and replaces an earlier one only when whole."""
        self._require_fitted()
        self._write(path, self._state())

    def _write(self, path: str | os.PathLike[str], state: dict[str, Any], mappable: bool = False) -> None:
        from dtcore.storage import write_model

        check_options(self)
        kind, given = kind_of(self), self._stored_options()
        options = {name: _storable(given[name]) for name in kind().get_params()}
        write_model(path, kind.__name__, {"options": options, **state}, mappable)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        reduced = super().__reduce_ex__(protocol)
        # A user's subclass may have a state of its own making, which is then left as it is.
        if self._fitted and not self._in_transit and len(reduced) > 2 and isinstance(reduced[2], dict):
            return *reduced[:2], Attributes(self, reduced[2]), *reduced[3:]
        return reduced

    def _bare(self) -> Any:
        """A twin with only `_PARTS`, so that nothing a user has set can keep its file from being written or read."""
        bare = kind_of(self)()
        vars(bare).update({part: getattr(self, part) for part in self._PARTS}, _fitted=True)
        return bare

    def _stored_options(self) -> dict[str, Any]:
        """Attributes by name. A subclass replaces an option that a model file cannot hold as it is."""
        return _constructor_defaults(kind_of(self)) | vars(self)  # An old pickle lacks the options added since.

    def _state(self) -> dict[str, Any]:
        """What was learned, in the types that `write_model` takes. Each subclass adds its own to `super()._state()`."""
        return {}

    def _restore(self, state: Mapping[str, Any]) -> None:
        """Take back `_state()` from a file that cannot be trusted, raising ValueError unless it is sound."""


def snapshot(model: Model) -> Any:
    """A copy of a fitted model, to send to workers that run this same release. Its pickle skips the model file."""
    model._require_fitted()
    twin = copy(model)
    twin._in_transit = True
    return twin


def _defaults(model: Model) -> dict[str, object]:
    cls: type = type(model)
    return _constructor_defaults(cls)


@cache
def _constructor_defaults(cls: type) -> dict[str, object]:
    parameters = inspect.signature(cls).parameters.values()
    return {each.name: each.default for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)}


def _storable(value: Any) -> Any:
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # It has moved on since the fit, so it could not repeat it anyway.
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Collection) and not isinstance(value, str | tuple | set | frozenset):
        return list(value)
    return value
