"""A user's y and weights as arrays for the engine."""

import sys
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.columns import number_cells, ordered_codes
from dtcore.data.frame import MISSING
from dtcore.data.libraries import read_column
from dtcore.data.limits import check_limit
from dtcore.data.matching import Matcher
from dtcore.data.raw import Bags, Categories, Numbers, Raw, Times, as_categories, factorize_numbers
from dtcore.data.recode import match_codes
from dtcore.data.scalars import cell_level
from dtcore.data.warn import warn


class DataConversionWarning(UserWarning):
    """Stands in for scikit-learn's warning of this name while that is not loaded."""


def _read_target(y: Any, n_rows: int) -> tuple[Numbers | Categories, Any]:
    """The column, and the one-dimensional object that it came from."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None")
    if isinstance(y, str | bytes | Mapping | set) or not (hasattr(y, "__len__") or hasattr(y, "__array__")):
        raise TypeError(f"y must be a sequence with a value for each row, not {type(y).__name__}")
    if hasattr(y, "tocsr"):
        raise ValueError("y must be dense and one-dimensional, not a sparse matrix")
    if isinstance(y, Sequence):
        if len(y) and isinstance(y[0], list | tuple | np.ndarray):
            y = np.array(y, dtype=object)
    elif not hasattr(y, "shape") and not hasattr(y, "type"):
        y = np.asarray(y)
    if len(shape := getattr(y, "shape", (0,))) != 1:
        if shape[1:] != (1,):
            raise ValueError(f"y should be a 1d array, got an array of shape {tuple(shape)} instead.")
        warn(
            "A column-vector y was passed when a 1d array was expected. Please change the shape of y to "
            "(n_samples,), for example using ravel().",
            getattr(sys.modules.get("sklearn.exceptions"), "DataConversionWarning", DataConversionWarning),
        )
        y = np.asarray(y)[:, 0]
    if len(y) != n_rows:
        raise ValueError(f"Found input variables with inconsistent numbers of samples: X has {n_rows}, y has {len(y)}")
    raw = read_column(y, "y")
    if isinstance(raw, Bags):
        raise ValueError("Unknown label type: y holds sequences, but each row has one target")
    return raw, y


def _refuse_missing(missing: NDArray[np.bool_]) -> None:
    if missing.any():
        raise ValueError(f"Input y contains NaN: the target is missing in row {missing.argmax()}")


def _finite(raw: Numbers) -> NDArray[Any]:
    values = number_cells(raw)
    if not np.isfinite(values).all():
        _refuse_missing(np.isnan(values))
        raise ValueError(f"Input y contains infinity in row {np.isinf(values).argmax()}")
    return values


def _read_labels(y: Any, n_rows: int) -> tuple[Numbers | Categories, Any]:
    raw, y = _read_target(y, n_rows)
    if isinstance(raw, Times) or (isinstance(raw, Numbers) and raw.values.dtype.kind in "mM"):
        raw = as_categories(raw, "y")
    if isinstance(raw, Numbers) and (raw.values.dtype.kind not in "iu" or raw.missing is not None):
        values = _finite(raw)
        if (fractional := values != np.floor(values)).any():
            row = fractional.argmax()
            raise ValueError(
                f"Unknown label type: continuous. Labels are strings, booleans or whole numbers, but row {row} of y "
                f"is {values[row]}; use a regressor for a numeric target."
            )
    return raw, y


def learn_classes(y: Any, n_rows: int) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The sorted classes, and each row's position among them."""
    raw, y = _read_labels(y, n_rows)
    if isinstance(raw, Numbers) and raw.values.dtype.kind != "O":
        positions, classes = factorize_numbers(raw.values, "classes", "y")
        return classes, positions.astype(np.int32, copy=False)
    categories = as_categories(raw, "y")
    levels, codes = ordered_codes(Categories(categories.codes, categories.levels), "y")
    _refuse_missing(codes == MISSING)
    present = np.bincount(codes, minlength=len(levels)) > 0
    if not present.all():
        levels, codes = list(compress(levels, present)), (np.cumsum(present, dtype=np.int32) - 1)[codes]
    check_limit("classes", len(levels), "y")
    if len({(isinstance(level, str), isinstance(level, bool)) for level in levels}) > 1:
        raise ValueError(f"Unknown label type: y mixes labels of different types, {levels[0]!r} and {levels[-1]!r}")
    if any(isinstance(level, float) and not level.is_integer() for level in levels):
        raise ValueError("Unknown label type: continuous. Labels are strings, booleans or whole numbers.")
    classes = np.array(levels)
    # As in scikit-learn, strings stay objects unless they came in a list or a string array.
    in_strings = y.dtype.kind in "US" if isinstance(y, np.ndarray) else isinstance(y, Sequence)
    as_objects = classes.dtype.kind == "U" and not in_strings
    # A string array drops trailing NULs, and a float array rounds large integers.
    return np.array(levels, dtype=object) if as_objects or classes.tolist() != levels else classes, codes


def encode_classes(y: Any, classes: NDArray[Any], n_rows: int) -> NDArray[np.int32]:
    """Each label's position in `classes`, or -1 if it is not there."""
    categories = as_categories(_read_labels(y, n_rows)[0], "y")
    labels = classes.tolist()
    codes = _match_labels(categories, labels)
    if n_rows and labels and (codes < 0).all():
        label = categories.levels[categories.codes[0]]
        if isinstance(label, str) != isinstance(labels[0], str):
            raise ValueError(f"y has labels such as {label!r}, but the model's classes are such as {labels[0]!r}")
    return np.maximum(codes, -1)


def _match_labels(categories: Categories, labels: list[Any]) -> NDArray[np.int32]:
    matcher = Matcher(labels)
    # Among labels, True is 1.
    matcher.exact.update({(flag,): matcher.exact[flag] for flag in (False, True) if flag in matcher.exact})
    codes = match_codes(categories, matcher)
    _refuse_missing(codes == MISSING)
    return codes


def extend_classes(y: Any, classes: NDArray[Any], n_rows: int) -> tuple[list[Any], NDArray[np.intp]]:
    """`classes` and then the other labels of y, whatever their type, and each row's position among them."""
    categories, labels = as_categories(_read_target(y, n_rows)[0], "y"), classes.tolist()
    positions = _match_labels(categories, labels).astype(np.intp)
    if (unseen := positions < 0).any():
        levels, codes = ordered_codes(Categories(categories.codes[unseen], categories.levels), "y")
        found, which = np.unique(codes, return_inverse=True)
        positions[unseen] = len(labels) + which
        others = (levels[code] for code in found.tolist())
        labels += [str(label) if label in (np.inf, -np.inf) else label for label in others]  # JSON has no infinity.
    return labels, positions


def _as_numbers(raw: Raw, where: str) -> Numbers:
    if isinstance(raw, Numbers):
        return raw
    categories = as_categories(raw, where)
    values = np.array([*categories.levels, None], dtype=object)[categories.codes]
    if any(isinstance(level, str) for level in categories.levels):
        for row, value in enumerate(values):
            if isinstance(value, str):
                raise ValueError(f"{where} must hold numbers, but row {row} is {value!r}")
    return Numbers(values)


def numeric_targets(y: Any, n_rows: int) -> NDArray[np.float64]:
    """Finite regression targets. The result may be the caller's own array."""
    return np.ascontiguousarray(_finite(_as_numbers(_read_target(y, n_rows)[0], "y")), np.float64)


def row_weights(sample_weight: Any, n_rows: int, *, partial: bool = False) -> NDArray[np.float64] | None:
    """Finite weights, none negative, and not all zero unless `partial`. The result may be the caller's own array."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, int | float | np.number):
        sample_weight = np.full(n_rows, sample_weight)
    raw = _as_numbers(read_column(sample_weight, "sample_weight"), "sample_weight")
    weights = np.ascontiguousarray(number_cells(raw), np.float64)
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows")
    return _checked(weights, "sample_weight", partial)


def _checked(weights: NDArray[np.float64], where: str, partial: bool = False) -> NDArray[np.float64]:
    sound = (weights >= 0) & (weights < np.inf)
    if not sound.all():
        row = sound.argmin()
        raise ValueError(f"{where} must be finite and not negative, but is {weights[row]} in row {row}")
    with np.errstate(over="ignore"):
        total = weights.sum()
    if len(weights) and total == 0 and not partial:
        raise ValueError(f"{where} is zero in every row; at least one weight must be positive")
    if 0 < total < 1e-290:  # Rows per unit of weight would overflow.
        raise ValueError(f"{where} adds up to only {total:.3g}; scale it up")
    if total == np.inf:
        raise ValueError(f"{where} adds up to more than a float64 holds; scale it down")
    return weights


def class_weights(
    class_weight: Any, classes: NDArray[Any], codes: NDArray[np.int32], weights: NDArray[np.float64] | None
) -> NDArray[np.float64] | None:
    """`weights` times the weight of each row's class. A row whose code is -1 keeps its weight."""
    if class_weight is None:
        return weights
    factors = class_factors(class_weight, classes, np.bincount(codes + 1, weights, len(classes) + 1)[1:])
    with np.errstate(over="ignore"):
        return _checked(factors[codes] if weights is None else factors[codes] * weights, "the weight with class_weight")


def class_factors(class_weight: Any, classes: NDArray[Any], totals: NDArray[Any]) -> NDArray[np.float64]:
    """The weight of each class, whose rows weigh `totals`, and then a 1 for the code -1."""
    factors = np.ones(len(classes) + 1)
    if isinstance(class_weight, str) and class_weight == "balanced":
        present = np.flatnonzero(totals)
        factors[present] = totals.sum() / (len(present) * totals[present])
    elif isinstance(class_weight, Mapping):
        labels = classes.tolist()
        class_weight = {cell_level(label): factor for label, factor in class_weight.items()}
        known = set(labels)
        unknown = [label for label in class_weight if label not in known]
        # A fold may lack a class, so a stray key is a mistake only if some class has no weight.
        if unknown and not known <= set(class_weight):
            raise ValueError(f"class_weight names {unknown[0]!r}, which is not among the classes {labels[:10]}")
        for code, label in enumerate(labels):
            factor = class_weight.get(label, 1.0)
            if not isinstance(factor, int | float | np.integer | np.floating) or not 0 <= factor < np.inf:
                raise ValueError(f"class_weight of {label!r} must be a finite number, not negative; found {factor!r}")
            factors[code] = factor
    else:
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}")
    return factors
