"""scikit-learn's estimator protocol. That package is imported only by methods that nothing but it calls."""

import inspect
import reprlib
import sys
from functools import cache
from typing import Any, ClassVar, Self

UNCHANGED = "$UNCHANGED$"
"""scikit-learn's marker for a metadata request that is to stay as it is."""
_NOT_METADATA = ("self", "X", "y")


class NotFittedError(ValueError, AttributeError):
    """Raised in place of scikit-learn's error of this name where that package is not loaded."""


def not_fitted(model: object) -> Exception:
    """The error for using `model` before `fit`."""
    error: type[Exception] = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
    return error(f"This {type(model).__name__} is not fitted yet: call fit first")


def _defaults(model: object) -> dict[str, object]:
    cls: type = type(model)
    return _constructor_defaults(cls)


@cache
def _constructor_defaults(cls: type) -> dict[str, object]:
    parameters = inspect.signature(cls).parameters.values()
    return {each.name: each.default for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)}


class Configurable:
    """An object whose constructor stores each option, unchanged, under its own name."""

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


class Estimator(Configurable):
    """Tags and metadata routing, for pipelines and searches."""

    _task: ClassVar[str]
    """"classifier" or "regressor"."""

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type=self._task,
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags() if self._task == "classifier" else None,
            regressor_tags=RegressorTags() if self._task == "regressor" else None,
            input_tags=InputTags(sparse=True, allow_nan=getattr(self, "missing", None) != "error"),
        )

    def get_metadata_routing(self) -> Any:
        """Which arguments of `fit` and `score` scikit-learn's meta-estimators should pass on."""
        from sklearn.base import clone
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):
            return clone(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            for name in inspect.signature(getattr(self, method)).parameters:
                if name not in _NOT_METADATA:
                    getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Ask meta-estimators for arguments of `fit`, as in `set_fit_request(sample_weight=True)`."""
        return self._request("fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """Ask meta-estimators for arguments of `score`."""
        return self._request("score", aliases)

    def _request(self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError("Metadata routing is off: call sklearn.set_config(enable_metadata_routing=True) first")
        request = self.get_metadata_routing()
        of_method = getattr(request, method)
        for name, alias in aliases.items():
            if name not in of_method.requests:
                raise TypeError(f"{method} has no argument {name!r} to request; it has {', '.join(of_method.requests)}")
            if alias != UNCHANGED:
                of_method.add_request(param=name, alias=alias)
        self._metadata_request: Any = request  # sklearn.clone carries this attribute over.
        return self
