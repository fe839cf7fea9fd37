"""A model as JSON, for other programs to read. docs/exports.md describes the fields."""

import json
import math
from typing import Any

from dtcore.data.levels import level_to_json
from dtcore.data.schema import Schema
from dtcore.export.subject import Subject, bare, class_weights, verdicts
from dtcore.rules.rule_list import RuleList
from dtcore.tree.arrays import SPREAD, STOP, Asks
from dtcore.tree.describe import branch_levels
from dtcore.tree.linear import LinearTree
from dtcore.tree.lookups import Lookup
from dtcore.tree.predict import Ensemble
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum


def to_json(subject: Subject, indent: int | None = None) -> str:
    """Nodes are in a flat list, since readers of JSON limit its nesting."""
    model, schema = subject.model, subject.schema
    out: dict[str, Any] = {"version": 1, "model": subject.title, "target": subject.target}
    out["classes"] = list(map(level_to_json, subject.classes)) or None
    if subject.costs is not None:
        out["costs"] = [
            {"true": out["classes"][true], "predicted": out["classes"][predicted], "cost": cost}
            for (true, predicted), cost in subject.costs.listed.items()
        ]
    out["columns"] = [
        {"name": schema.label(j), "kind": "instant" if column.datetime else column.shown_kind}
        for j, column in enumerate(schema.columns)
    ]
    if isinstance(model, RuleList):
        out["alpha"], out["rules"] = model.alpha, _rules(subject, model)
    elif isinstance(model, TreeSum):
        out["link"], out["baseline"] = model.link, model.baseline.tolist()
        names = iter(map(model.wide_schema.label, range(len(schema.columns), len(model.wide_schema.columns))))
        out["lookups"] = [_lookup(each, [next(names) for _ in each.names], schema) for each in model.lookups]
        trees = enumerate(model.trees)
        out["trees"] = [{"score": i % len(model.baseline), "nodes": _nodes(subject, tree)} for i, tree in trees]
    else:
        shares = model.shares if isinstance(model, Ensemble) else [1.0]
        pairs = zip(shares, subject.trees(), strict=True)
        out["trees"] = [{"share": share, "nodes": _nodes(subject, tree)} for share, (_, tree) in pairs]
    return json.dumps(out, indent=indent, allow_nan=False)


def _lookup(lookup: Lookup, names: list[str], schema: Schema) -> dict[str, Any]:
    keys = [
        [None if code < 0 else level_to_json(schema.columns[j].levels[code]) for code in codes]
        for j, codes in zip(lookup.columns, lookup.codes(schema).tolist(), strict=True)
    ]
    *values, other = ([None if math.isnan(value) else value for value in row] for row in lookup.values.T.tolist())
    columns = list(map(schema.label, lookup.columns))
    return {"columns": columns, "gives": names, "keys": list(zip(*keys, strict=True)), "values": values, "other": other}


def _nodes(subject: Subject, model: Tree | LinearTree) -> list[dict[str, Any]]:
    tree = bare(model)
    a, (answers, chances) = tree.arrays, verdicts(tree, subject.costs)
    nodes = []
    for i, (rows, weight, impurity) in enumerate(
        zip(a.rows.tolist(), a.weight.tolist(), a.impurity.tolist(), strict=True)
    ):
        node: dict[str, Any] = {"id": i, "rows": rows, "weight": weight, "impurity": level_to_json(impurity)}
        if tree.n_classes:
            node["prediction"] = level_to_json(subject.classes[int(answers[i])])
            node["probability"], node["class_weights"] = chances[i], class_weights(a, i)
        else:
            node["prediction"] = answers[i]
        if tree.trust is not None:
            node["trust"] = float(tree.trust[i])
        if isinstance(model, LinearTree) and not a.n_children[i]:
            terms = [{"column": tree.schema.label(j), "slope": s, "centre": c} for j, s, c in model.terms(i)]
            node["function"] = {"value": model.value[i], "terms": terms, "low": model.low[i], "high": model.high[i]}
        nodes.append(node | _query(tree, i) if a.n_children[i] else node)
    return nodes


def _query(tree: Tree, node: int) -> dict[str, Any]:
    a, first = tree.arrays, int(tree.first_child[node])
    asks = Asks(a.asks[node])

    def goes(branch: int) -> int | str:
        return {STOP: "stop", SPREAD: "spread"}.get(branch, first + branch)

    out: dict[str, Any] = {"column": tree.schema.label(int(a.column[node])), "asks": asks.name.lower()}
    if asks == Asks.GREATER:
        out["threshold"] = level_to_json(float(a.threshold[node]))
    elif asks == Asks.INTERVALS:
        out["edges"] = list(map(level_to_json, a.edges[a.edge_start[node] : a.edge_start[node + 1]].tolist()))
    elif asks == Asks.CONTAINS:
        out["item"] = level_to_json(tree.schema.columns[a.column[node]].values(a.levels[a.level_start[node]])[0])
    elif asks != Asks.MISSING:
        out["categories"] = [list(map(level_to_json, each)) for each in branch_levels(a, tree.schema, node)]
        out["other"] = goes(int(a.unseen[node]))
    return out | {"children": list(range(first, first + a.n_children[node])), "missing": goes(int(a.missing[node]))}


def _rules(subject: Subject, model: RuleList) -> list[dict[str, Any]]:
    return [
        {
            "conditions": [
                {
                    "column": subject.schema.label(subject.schema.index(each.query.column)),
                    "asks": each.query.kind,
                    "values": list(map(level_to_json, each.query.values)),
                    "answer": each.answer,
                    "missing": each.missing,
                }
                for each in rule.conditions
            ],
            "prediction": level_to_json(rule.prediction),
            "probability": rule.confidence,
            "weight": rule.support,
            "class_weights": class_weights(model.arrays, index),
        }
        for index, rule in enumerate(model.rules(subject.labels))
    ]


def script_json(value: object) -> str:
    """ASCII JSON that cannot end an HTML script element, or open a comment in one."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")
