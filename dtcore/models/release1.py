"""What release 1's pickles of table learners need, and nothing else does.

Such a pickle names classes by their modules, and holds their fields. So beside the estimators these must stay where
they are, with their fields, or get an alias below: Tree, TreeArrays, LinearTree, Query, Schema, ColumnSchema, RuleList
and RuleArrays. tests/storage/pickles1/ has each of them.
"""

import sys
from collections.abc import Mapping
from typing import Any

from dtcore.data.schema import ColumnSchema
from dtcore.models.predictors import Predictor, TreePredictor
from dtcore.rules import rule_list

sys.modules["dtcore.tree.rules"] = rule_list
# Its pickled state is its fields in order, and release 1's lacks the later ones, which then take their defaults.
ColumnSchema.__setstate__ = lambda column, state: ColumnSchema.__init__(column, *state)  # type: ignore[attr-defined]

PARTS = "_tree_", "_members_", "_voters_", "_used_columns_", "_linear_", "_importances_", "_rule_list_", "_prior_"
"""What release 1's estimators held in place of a predictor."""


def predictor_of(attributes: Mapping[str, Any]) -> Predictor:
    """The predictor of an estimator that has such attributes."""
    from dtcore.models.boosted import VotePredictor
    from dtcore.models.forests import ForestPredictor
    from dtcore.models.listed import ListPredictor
    from dtcore.models.model_tree import LinearPredictor

    match attributes:
        case {"_linear_": linear, "_importances_": importances}:
            return LinearPredictor(linear, importances)
        case {"_rule_list_": rules, "_prior_": prior}:
            return ListPredictor(rules, prior)
        case {"_members_": trees, "estimator_weights_": weights, "estimator_errors_": errors}:
            return VotePredictor(trees, weights, errors)
        case {"_members_": trees, "oob_score_": score}:
            return ForestPredictor(trees, {"oob_score_": score})
        case {"_members_": trees}:
            return ForestPredictor(trees, {})
    return TreePredictor(attributes["_tree_"])
