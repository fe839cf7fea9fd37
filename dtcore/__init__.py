"""Exact, fast decision trees for large tables and text corpora."""

from typing import TYPE_CHECKING

from dtcore.data.files.read import read_table
from dtcore.data.table import Table
from dtcore.models.boosted import BoostedClassifier
from dtcore.models.c45 import C45Classifier, RuleSetClassifier
from dtcore.models.decision_list import DecisionListClassifier
from dtcore.models.forests import ForestClassifier, ForestRegressor
from dtcore.models.model_tree import ModelTreeRegressor
from dtcore.models.ranking import rank_columns
from dtcore.models.saved import load
from dtcore.models.trees import TreeClassifier, TreeRegressor
from dtcore.tree.query import Query
from dtcore.tree.rules import Rule
from dtcore.tree.trace import Step
from dtcore.tree.tree import Tree

__all__ = [
    "BoostedClassifier",
    "C45Classifier",
    "DecisionListClassifier",
    "ForestClassifier",
    "ForestRegressor",
    "ModelTreeRegressor",
    "Query",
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

if not TYPE_CHECKING:  # Type checkers would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        """`dtcore.dask` and `dtcore.nlp` are imported on first use."""
        if name not in ("dask", "nlp"):
            raise AttributeError(f"module 'dtcore' has no attribute {name!r}")
        from importlib import import_module

        return import_module(f"dtcore.{name}")
