"""`fit`: check what the cluster can do, then survey, grow and prune."""

from typing import Any, TypeVar

from dtcore.dask.forests import grow_forest
from dtcore.dask.graph import connected
from dtcore.dask.growth import grow_tree
from dtcore.dask.heldout import RemoteHeldOut
from dtcore.dask.partitions import is_lazy, open_table, partition
from dtcore.dask.survey import survey_table
from dtcore.data.warn import warn
from dtcore.models.forests import Forest
from dtcore.models.holding import check_heldout, encode_heldout
from dtcore.models.options import check_value, whole
from dtcore.models.trees import GrownTree, TreeClassifier, TreeRegressor
from dtcore.progress import progress_bar
from dtcore.tree.heldout import Judges

Fitted = TypeVar("Fitted", bound=GrownTree | Forest)

MAX_BINS = 65_536


def fit(
    model: Fitted,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
    client: Any = None,
    memory_budget: int = 32 << 20,
) -> Fitted:
    """Fit a tree or a forest on a cluster, and return it. If this fails, the model stays as it was.

    A tree's rows stay on their workers. A forest copies them, encoded, to every worker.

    Args:
        X: A Dask array or data frame, or the path of a folder of Parquet or CSV files.
        y, sample_weight: A Dask array or series, a sequence, or the name of a column of X.
        X_val, y_val, sample_weight_val: Held-out rows for `pruning="heldout"` and `smoothing`: as above, or in memory.
        client: A `distributed.Client`. By default the current one, or else a LocalCluster for this call.
        memory_budget: The bytes that the counts of one round may take.
    """
    if not isinstance(model, TreeClassifier | TreeRegressor | Forest):
        name = f"the class {model.__name__}" if isinstance(model, type) else type(model).__name__
        raise TypeError(
            f"the cluster fits a TreeClassifier, TreeRegressor, ForestClassifier or ForestRegressor, not {name}"
        )
    check_value("memory_budget", memory_budget, whole(1))
    check_heldout(X_val, y_val, sample_weight_val)
    with model._draft() as draft:
        judged = isinstance(draft, GrownTree) and (draft.pruning == "heldout" or draft._smooths())
        if isinstance(draft, Forest):
            draft._check_sampling()
        else:
            _refuse_unavailable(draft, judged and X_val is None)
        if X_val is not None and not judged:
            warn("X_val is ignored: only pruning='heldout' and smoothing use it")
        X = open_table(X)
        with connected(client) as client, progress_bar(draft.verbose, "Growing") as progress:
            table = survey_table(client, draft, partition(client, X, y, sample_weight))
            if isinstance(draft, Forest):
                grow_forest(client, draft, table, progress)
            else:
                heldout = _heldout(client, draft, X_val, y_val, sample_weight_val) if judged else None
                tree = grow_tree(client, table, min(int(memory_budget), 2**62), progress)
                draft._tree_ = draft._refine(tree, heldout)
    return model


def _refuse_unavailable(model: GrownTree, splits_off: bool) -> None:
    if model.missing == "fractional":
        raise ValueError("missing='fractional' is not available on a cluster; use missing='learn'")
    if model.max_features is not None:
        raise ValueError("max_features is not available on a cluster for a single tree")
    if (model.max_bins or 0) > MAX_BINS:
        raise ValueError(f"max_bins above {MAX_BINS:,} is not available on a cluster")
    if splits_off:
        option = "pruning='heldout'" if model.pruning == "heldout" else "smoothing"
        raise ValueError(f"validation_fraction is not available on a cluster; {option} needs X_val and y_val")


def _heldout(client: Any, model: GrownTree, X: Any, y: Any, weights: Any) -> Judges:
    if not is_lazy(X):
        return encode_heldout(model, X, y, weights)
    partitions = partition(client, open_table(X), y, weights, ("y_val", "sample_weight_val"))
    heldout = RemoteHeldOut(client, model, partitions.read_as(model=model))
    heldout.check()
    return heldout
