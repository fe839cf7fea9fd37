"""A Loop that moves every row one node down the tables at a time. It is slow, and can run any program."""

from typing import Any

import numpy as np

from dtcore.export.onnx.graph import BOOL, DOUBLE, INT64, Graph, declared


def walk(g: Graph, tables: dict[str, Any], trees: slice, x: str) -> tuple[str, str, str]:
    """The row, the answer and the share of all that the rows reach in these trees, in the order of the model's sums."""
    n_nodes, n_answers, n_roots = len(tables["SLOT"]), len(tables["START"]) - 1, len(tables["ROOT"][trees])
    own = np.arange(n_nodes + n_answers)

    def place(references: Any) -> Any:
        """Answers follow the nodes, and lead to themselves."""
        references = np.array(references, np.int64)
        return np.where(references < 0, n_nodes - 1 - references, references)

    low, high, missing = (np.append(place(tables[name]), own[n_nodes:]) for name in ("LOW", "HIGH", "MISSING"))
    slots = np.array([*tables["SLOT"], *[0] * n_answers])
    thresholds, forks = np.array([*tables["THRESHOLD"], *[0.0] * n_answers]), slots < 0
    cells, width = g.flat(x), g("Shape", x, start=1)

    body = g.inner("loop")
    names = [body.prefix + name for name in ("turn", "more", "entry", "node", "share")]
    entry, node, share = names[2:]
    start = body("Mul", body("Div", entry, n_roots), width)
    value = body("Gather", cells, body("Add", start, body("Gather", np.maximum(slots, 0), node)))
    above = body("Cast", body("Greater", value, body("Gather", thresholds, node)), to=INT64)
    way = body("Where", body("Equal", value, value), above, 2)
    onward = np.column_stack([low, np.where(forks, low, high), missing]).ravel()
    state = [entry, body("Gather", onward, body("Add", body("Mul", node, 3), way)), share]
    if forks.any():  # Each entry becomes two in place; the second is kept where a fork has a further branch.
        state[2] = body("Mul", share, body("Gather", np.where(forks, thresholds, 1.0), node))
        further = [entry, body("Gather", np.where(forks & (high != own), high, -1), node), share]
        state = [body.flat(body("Concat", *map(body.column, two), axis=1)) for two in zip(state, further, strict=True)]
        kept = body("GreaterOrEqual", state[1], 0)
        state = [body("Compress", each, kept) for each in state]
    more = body("Less", body("ReduceMin", body("Concat", state[1], [n_nodes], axis=0), keepdims=0), n_nodes)
    types: list[tuple[int, list[Any]]] = [(INT64, []), (BOOL, []), (INT64, [None]), (INT64, [None]), (DOUBLE, [None])]
    results = [more, *(body("Identity", each) for each in state)]
    loop = body.body(
        [declared(name, *kind) for name, kind in zip(names, types, strict=True)],
        [declared(name, *kind) for name, kind in zip(results, types[1:], strict=True)],
    )
    entries = g("Range", 0, g("Squeeze", g("Mul", g("Shape", x, end=1), n_roots)), 1)
    roots = g("Gather", place(tables["ROOT"][trees]), g("Mod", entries, n_roots))
    entry, node, share = g.several(3, "Loop", "", True, entries, roots, g("Expand", 1.0, g("Shape", roots)), body=loop)
    scales = g("Gather", tables["SCALE"][trees], g("Mod", entry, n_roots))
    return g("Div", entry, n_roots), g("Sub", node, n_nodes), g("Mul", scales, share)
