"""Where boxes go so that none overlap. Lengths are in points, and y runs down."""

from dtcore.export.pictures.diagram import Diagram

Size = tuple[float, float]
GAP = 7.0
DROP = 16.0
"""Between a level's boxes and the labels of the next, where the lines run."""
STEP = 28.0
"""Between the boxes of a rule."""


def place_tree(drawn: Diagram, boxes: list[Size], labels: list[Size]) -> list[tuple[float, float]]:
    """The middle of each box's top edge. A box has the label of its arrow right above it, in its own column.

    Subtrees are pushed together until their outlines meet, and a parent is centred over its children.
    """
    n = len(boxes)
    offsets = [0.0] * n
    outlines: dict[int, list[tuple[float, float]]] = {}
    for index in reversed(range(n)):
        merged: list[tuple[float, float]] = []
        children = [arrow.target for arrow in drawn.boxes[index].arrows]
        for child in children:
            outline = outlines.pop(child)
            shift = offsets[child] = max((a[1] - b[0] + GAP for a, b in zip(merged, outline, strict=False)), default=0)
            moved = [(merged[k][0] if k < len(merged) else a + shift, b + shift) for k, (a, b) in enumerate(outline)]
            merged = moved + merged[len(moved) :]
        middle = offsets[children[-1]] / 2 if children else 0.0
        for child in children:
            offsets[child] -= middle
        half = max(boxes[index][0], labels[index][0]) / 2
        outlines[index] = [(-half, half), *((a - middle, b - middle) for a, b in merged)]
    places, level, top = [(0.0, 0.0)] * n, [0], 0.0
    while level:
        pairs = [(index, arrow.target) for index in level for arrow in drawn.boxes[index].arrows]
        top += max(boxes[index][1] for index in level) + DROP + max((labels[k][1] for _, k in pairs), default=0)
        for index, child in pairs:
            places[child] = places[index][0] + offsets[child], top
        level = [child for _, child in pairs]
    return places


def place_rules(rules: list[list[int]], boxes: list[Size]) -> list[tuple[float, float]]:
    """A rule a line, in columns."""
    widths = [max(boxes[row[k]][0] for row in rules if k < len(row)) for k in range(max(map(len, rules)))]
    places, top = [(0.0, 0.0)] * len(boxes), 0.0
    for row in rules:
        height = max(boxes[index][1] for index in row)
        for k, index in enumerate(row):
            places[index] = sum(widths[:k]) + k * STEP + widths[k] / 2, top + (height - boxes[index][1]) / 2
        top += height + DROP
    return places
