"""From a model file's kind and state back to a model."""

import os
from collections.abc import Mapping
from importlib import import_module
from typing import Any

KINDS = {
    "C45Classifier": "dtcore.models.c45",
    "RuleSetClassifier": "dtcore.models.c45",
    "DecisionListClassifier": "dtcore.models.decision_list",
    "ModelTreeRegressor": "dtcore.models.model_tree",
    "OptimizedTreeClassifier": "dtcore.models.optimized",
    "OptimizedTreeRegressor": "dtcore.models.optimized",
    "BoostedClassifier": "dtcore.models.boosted",
    "ForestClassifier": "dtcore.models.forests",
    "ForestRegressor": "dtcore.models.forests",
    "GradientBoostingClassifier": "dtcore.models.gradient_boosting",
    "GradientBoostingRegressor": "dtcore.models.gradient_boosting",
    "Annotator": "dtcore.nlp.annotating.annotator",
    "Expander": "dtcore.nlp.expander",
    "SenseClassifier": "dtcore.nlp.senses",
    "Tagger": "dtcore.nlp.tagging.tagger",
    "LanguageModel": "dtcore.nlp.lm.model",
    "TreeClassifier": "dtcore.models.trees",
    "TreeRegressor": "dtcore.models.trees",
}
"""The module of each class that a model file may name. A file can make `load` import nothing else."""


class NotMapped(UserWarning):
    """A model that was to be mapped had to be read."""


def kind_of(model: object) -> Any:
    """The class that the model is saved as: its own, or the one that a user's subclass derives from."""
    return next(cls for cls in type(model).__mro__ if KINDS.get(cls.__name__) == cls.__module__)


def take(state: Mapping[str, Any], name: str, kind: Any) -> Any:
    """A part of a loaded state, which must be an instance of `kind`."""
    if not isinstance(state[name], kind):
        raise ValueError(f"its {name} is of the wrong type, {type(state[name]).__name__}")
    return state[name]


def require(sound: bool, what: str) -> None:
    """Refuse a loaded state unless this part of it is sound."""
    if not sound:
        raise ValueError(f"what it holds for the {what} is damaged")


def load(path: str | os.PathLike[str], *, mmap: bool = False) -> Any:
    """Read any model that `save` wrote. Nothing in the file is run, and a damaged one gives a ValueError.

    With `mmap`, a language model's tables stay in the file, and processes share them. Other models are read as usual.
    """
    from dtcore.storage import read_model

    kind, state = read_model(path, bool(mmap))
    return restore(kind, {**state, "is_mapped": bool(mmap)}, str(path))


def restore(kind: str, state: Mapping[str, Any], name: str) -> Any:
    """The model that a file holds. Errors call the file `name`."""
    if kind not in KINDS:
        raise ValueError(f"{name} holds a model of the unknown kind {kind[:80]!r}; a newer dtcore may read it")
    cls = getattr(import_module(KINDS[kind]), kind)
    try:
        model = cls().set_params(**take(state, "options", dict))
        with model._draft() as draft:
            draft._restore(state)
    except KeyError as error:
        raise ValueError(f"{name} is not a sound {kind}: it lacks {error}") from error
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"{name} is not a sound {kind}: {error}") from error
    return model
