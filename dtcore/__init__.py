"""Exact, fast decision trees for large tables and text corpora."""

from typing import TYPE_CHECKING

from dtcore.data.table import Table
from dtcore.models.ranking import rank_columns
from dtcore.models.saved import KINDS as _KINDS
from dtcore.models.saved import load
from dtcore.models.trees import TreeClassifier, TreeRegressor
from dtcore.rules.rule_list import Condition, Rule
from dtcore.tree.query import Query
from dtcore.tree.reasons import Reason
from dtcore.tree.trace import Step
from dtcore.tree.view import Node, Tree

__version__ = "0.2.0"
__all__ = [
    "BoostedClassifier",
    "C45Classifier",
    "Condition",
    "DecisionListClassifier",
    "Evaluation",
    "ForestClassifier",
    "ForestRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "ModelTreeRegressor",
    "Node",
    "OptimizedTreeClassifier",
    "OptimizedTreeRegressor",
    "Query",
    "Reason",
    "Rule",
    "RuleSetClassifier",
    "Step",
    "Table",
    "Tree",
    "TreeClassifier",
    "TreeRegressor",
    "load",
    "rank_columns",
    "read_table",
]

if TYPE_CHECKING:
    from dtcore.data.files.read import read_table
    from dtcore.evaluation.result import Evaluation
    from dtcore.models.boosted import BoostedClassifier
    from dtcore.models.c45 import C45Classifier, RuleSetClassifier
    from dtcore.models.decision_list import DecisionListClassifier
    from dtcore.models.forests import ForestClassifier, ForestRegressor
    from dtcore.models.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
    from dtcore.models.model_tree import ModelTreeRegressor
    from dtcore.models.optimized import OptimizedTreeClassifier, OptimizedTreeRegressor
else:
    # These are imported on first use, which keeps `import dtcore` well under twice the cost of NumPy alone.
    _MODULES = {**_KINDS, "Evaluation": "dtcore.evaluation.result", "read_table": "dtcore.data.files.read"}

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in ("dask", "nlp"):
            return import_module(f"dtcore.{name}")
        if name not in __all__:
            raise AttributeError(f"module 'dtcore' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("__"))]
