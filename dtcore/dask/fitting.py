"""`fit`: the estimators' own plan, over rows that are on a cluster."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

from dtcore.dask.blocks import as_blocks
from dtcore.dask.forests import grow_forest
from dtcore.dask.graph import connected
from dtcore.dask.growth import grow_tree
from dtcore.dask.heldout import RemoteHeldOut
from dtcore.dask.language import fit_language_model
from dtcore.dask.pairing import warn_if_unpaired
from dtcore.dask.partitions import Partitions, is_lazy, open_table, partition
from dtcore.dask.survey import Surveyed, survey_table
from dtcore.data.files.read import Known
from dtcore.growth.options import Growth
from dtcore.models.dataset import NO_ROWS, Given, SplitOff
from dtcore.models.forests import Forest, ForestJob
from dtcore.models.learner import fit_with
from dtcore.models.options import check_value, whole
from dtcore.models.spec import DataOptions, DataSpec
from dtcore.models.trees import GrownTree, TreeClassifier, TreeRegressor
from dtcore.nlp.lm.model import LanguageModel
from dtcore.progress import Progress
from dtcore.tree.heldout import Judges
from dtcore.tree.tree import Tree

Fitted = TypeVar("Fitted", bound=GrownTree | Forest | LanguageModel)

MAX_BINS = 65_536
_NAMES, _HELDOUT_NAMES = ("y", "sample_weight"), ("y_val", "sample_weight_val")


def fit(
    model: Fitted,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
    heldout: Any = None,
    client: Any = None,
    memory_budget: int = 32 << 20,
) -> Fitted:
    """Fit a tree, a forest or a language model on a cluster, and return it. If this fails, the model stays as it was.

    A tree's rows stay on their workers. A forest copies them, encoded, to every worker.

    Args:
        X: A Dask array or data frame, or the path of a folder of Parquet or CSV files. For a language model, a
            bag of sentences.
        y, sample_weight: A Dask array or series, a sequence, or the name of a column of X.
        X_val, y_val, sample_weight_val: Held-out rows for `pruning="heldout"` and `smoothing`: as above, or in memory.
        heldout: A language model's held-out sentences, in a bag or not.
        client: A `distributed.Client`. By default the current one, or else a LocalCluster for this call.
        memory_budget: The bytes that the counts of one round may take.
    """
    if isinstance(model, LanguageModel):
        if any(each is not None for each in (y, sample_weight, X_val, y_val, sample_weight_val)):
            raise TypeError("a LanguageModel takes only a bag of sentences, and perhaps heldout=")
        fit_language_model(model, X, heldout, client)
        return model
    if not isinstance(model, TreeClassifier | TreeRegressor | Forest):
        name = f"the class {model.__name__}" if isinstance(model, type) else type(model).__name__
        raise TypeError(
            "the cluster fits a TreeClassifier, TreeRegressor, ForestClassifier, ForestRegressor or LanguageModel, "
            f"not {name}"
        )
    if heldout is not None:
        raise TypeError(f"a {type(model).__name__} takes held-out rows as X_val and y_val")
    check_value("memory_budget", memory_budget, whole(1))
    with ExitStack() as connection:

        def read(options: DataOptions, heldout: Given | SplitOff) -> ClusterDataset:
            # Refusals come first, since starting a cluster takes seconds.
            if isinstance(model, GrownTree):
                _refuse_unavailable(model, heldout)
            assert isinstance(heldout, Given)  # Only a tree would split rows off.
            table = open_table(X)
            heldout = NO_ROWS if model._heldout_fraction() is None else heldout
            cluster = connection.enter_context(connected(client))
            training, held = _read_together(cluster, Given(table, y, sample_weight), heldout)
            surveyed = survey_table(cluster, options, training)
            return ClusterDataset(cluster, surveyed, held, min(int(memory_budget), 2**62))

        fit_with(model, read, Given(X_val, y_val, sample_weight_val))
    return model


def _read_together(client: Any, training: Given, heldout: Given) -> tuple[Partitions, Partitions | Given]:
    """The held-out rows share the computation, or else the parts of a sorted frame's random split would overlap."""
    opened = heldout._replace(X=open_table(heldout.X)) if is_lazy(heldout.X) else heldout
    blocks = as_blocks(client, [*training, *opened])
    rows, held = Given(*blocks[:3]), Given(*blocks[3:])
    partitions = partition(client, *rows, _NAMES)
    warn_if_unpaired(client, rows, _NAMES, partitions)
    held_partitions = partition(client, *held, _HELDOUT_NAMES) if is_lazy(heldout.X) else None
    warn_if_unpaired(client, held, _HELDOUT_NAMES, held_partitions)
    return partitions, held_partitions or heldout


def _refuse_unavailable(model: GrownTree, heldout: Given | SplitOff) -> None:
    if model.missing == "fractional":
        raise ValueError("missing='fractional' is not available on a cluster; use missing='learn'")
    if model.pruning == "cv":
        raise ValueError("pruning='cv' is not available on a cluster; use pruning='heldout' with X_val and y_val")
    if model.max_features is not None:
        raise ValueError("max_features is not available on a cluster for a single tree")
    if (model.max_bins or 0) > MAX_BINS:
        raise ValueError(f"max_bins above {MAX_BINS:,} is not available on a cluster")
    if isinstance(heldout, SplitOff):
        option = "pruning='heldout'" if model.pruning == "heldout" else "smoothing"
        raise ValueError(f"validation_fraction is not available on a cluster; {option} needs X_val and y_val")


@dataclass(frozen=True)
class ClusterDataset:
    """A Dataset whose rows are on the workers."""

    client: Any
    table: Surveyed
    given_heldout: Partitions | Given
    memory_budget: int

    @property
    def spec(self) -> DataSpec:
        return self.table.encoder.spec

    @property
    def n_rows(self) -> int:
        return self.table.survey.n_rows

    def heldout(self) -> Judges:
        if isinstance(self.given_heldout, Given):
            return self.spec.heldout(*self.given_heldout)
        known = Known.of_classes(self.spec.schema, self.spec.classes)
        heldout = RemoteHeldOut(self.client, self.spec, self.given_heldout.read_as(model=known))
        heldout.check()
        return heldout

    def grow_tree(self, growth: Growth, progress: Progress | None) -> Tree:
        return grow_tree(self.client, self.table, growth, self.memory_budget, progress)

    def grow_forest(self, job: ForestJob, progress: Progress | None) -> tuple[list[Tree], dict[str, Any]]:
        return grow_forest(self.client, self.table, job, progress)
