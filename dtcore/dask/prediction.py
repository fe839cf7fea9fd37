"""Lazy predictions: a task for each partition, and one copy of the model in the graph."""

import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from dask.delayed import delayed

from dtcore.dask.alignment import realigned
from dtcore.dask.blocks import is_array
from dtcore.dask.graph import Lazy, task
from dtcore.dask.language import score_sentences
from dtcore.dask.partitions import FileReading, open_table, read_file
from dtcore.data.libraries import is_from
from dtcore.data.warn import warn
from dtcore.models.learner import Learner, check_columns
from dtcore.models.model import snapshot
from dtcore.nlp.annotating.annotator import Annotator
from dtcore.nlp.lm.model import LanguageModel


def predict(model: Any, X: Any) -> Any:
    """What `model.predict` gives, lazily and by partition. Nothing is computed until the result is.

    A Dask array gives an array; a data frame or a folder gives a series; a bag of feature dicts or rows gives a bag.
    A Tagger takes a bag of sentences, and gives a bag of tagged ones. A LanguageModel gives each one's log10
    probability, with no sentence seeing another. An Annotator takes a bag of texts, and gives a bag of documents.
    """
    work: Callable[[Any, Any], Any]
    if isinstance(model, Annotator):
        work, items = annotate_texts, "texts"
    elif isinstance(model, LanguageModel):
        work, items = score_sentences, "sentences"
    elif hasattr(model, "tag_sents"):
        work, items = tag_sentences, "sentences"
    else:
        return _lazily("predict", model, X)
    if not is_from(X, "dask.bag", "Bag"):
        raise TypeError(f"this {type(model).__name__} takes a Dask bag of {items}, not {type(X).__name__}")
    return X.map_partitions(work, _shared(model))


def predict_proba(model: Any, X: Any) -> Any:
    """What `model.predict_proba` gives, lazily: an array, or a data frame with a column for each class."""
    return _lazily("predict_proba", model, X)


def _shared(model: Any) -> Lazy:
    """A snapshot, so that fitting the model again does not change the predictions still to come."""
    model = snapshot(model)
    model.n_jobs = 1  # Dask runs a task on each core already.
    return delayed(model, name=f"model-{uuid.uuid4().hex}", traverse=False)


def _lazily(method: str, model: Any, X: Any) -> Any:
    if not isinstance(model, Learner) or not hasattr(model, method):
        raise TypeError(f"expected a fitted dtcore model that has {method}, not {type(model).__name__}")
    shared = _shared(model)
    if is_from(X, "dask.bag", "Bag"):
        return X.map_partitions(predict_items, shared, method)
    X = open_table(X)
    nothing = getattr(model, method)(np.empty((0, model.n_features_in_), object))
    if is_array(X):
        check_columns(model, np.empty((0, X.shape[1]), object))  # Fails now, not later.
        if nothing.ndim == 1:
            return X.map_blocks(predict_block, shared, method, drop_axis=1, meta=nothing)
        return X.map_blocks(predict_block, shared, method, chunks=(X.chunks[0], nothing.shape[1:]), meta=nothing)
    meta = _labelled(nothing, model, None)
    if isinstance(X, list):
        import dask.dataframe

        return dask.dataframe.from_delayed([task(predict_file)(path, shared, method) for path in X], meta)
    check_columns(model, X._meta)
    # Dask takes a step to need only the columns that it gives. If the caller also uses some of X's, it would then sort
    # or merge once for those and once for the prediction, in different orders. This step gives them all.
    X = X.map_partitions(all_columns, meta=X._meta, enforce_metadata=False)
    return X.map_partitions(predict_frame, shared, method, meta=_labelled(nothing, model, X._meta.index))


def _labelled(values: Any, model: Any, index: Any) -> Any:
    import pandas

    if values.ndim == 2:
        return pandas.DataFrame(values, index, model.classes_.tolist())
    has_text = values.dtype.kind in "OU" and isinstance(model.classes_[0], str)
    return pandas.Series(values, index, "str" if has_text else None, model.target_name_)


def all_columns(rows: Any) -> Any:
    return rows


def predict_block(rows: Any, model: Any, method: str) -> Any:
    return getattr(realigned(model), method)(rows)


def predict_frame(rows: Any, model: Any, method: str) -> Any:
    return _labelled(predict_block(rows, model, method), model, rows.index)


def predict_file(path: Path, model: Any, method: str) -> Any:
    rows = read_file(FileReading(model=model), path)
    for note in rows.notes:
        warn(note)
    return _labelled(predict_block(rows.X, model, method), model, None)


def predict_items(items: Any, model: Any, method: str) -> Any:
    return predict_block(list(items), model, method).tolist()


def tag_sentences(sentences: Any, tagger: Any) -> Any:
    return list(realigned(tagger).tag_sents(list(sentences)))


def annotate_texts(texts: Any, annotator: Any) -> Any:
    return list(realigned(annotator).annotate_many(texts))
