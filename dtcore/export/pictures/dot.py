"""A model in Graphviz's language."""

from html import escape
from typing import Any

from dtcore.export.pictures.abridge import BoxText, abridged
from dtcore.export.pictures.diagram import MAX_LEVELS, Box, View, diagram
from dtcore.export.subject import Subject

BAR_WIDTH = 80


def to_dot(
    subject: Subject,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    tree: int = 0,
    max_levels: int | None = MAX_LEVELS,
    class_names: Any = None,
    pos_label: Any = None,
) -> str:
    """All text is in HTML-like labels, where character references keep it from being read as anything else."""
    drawn, texts = abridged(diagram(subject, View(max_depth, max_leaves, tree, max_levels, class_names, pos_label)))
    keys = "".join(
        f'<td bgcolor="{colour}" width="12" border="1" color="#9aa0a6"></td>' * bool(colour)
        + f"<td>{_text(name)} </td>"
        for colour, name in drawn.legend
    )
    lines = [f'<table border="0"><tr>{keys}</tr></table>'] * bool(keys) + list(map(_text, drawn.footnotes))
    legend = f", label=<{_stacked(lines)}>" * bool(lines)
    out = [
        "digraph model {",
        f'  graph [bgcolor="white", fontname="Helvetica", fontsize=10, ranksep=0.3{legend}];',
        '  node [shape=box, style="rounded,filled", color="#9aa0a6", fontname="Helvetica", fontsize=11, margin=0.04];',
        '  edge [color="#777777", arrowsize=0.6, fontname="Helvetica", fontsize=10];',
    ]
    firsts = {row[0] for row in drawn.rules or ()}
    for index, (box, text) in enumerate(zip(drawn.boxes, texts, strict=True)):
        style = ', style="rounded,filled,dashed"' * bool(box.note) + ', group="spine"' * (index in firsts)
        out.append(f'  {index} [label=<{_table(box, text)}>, fillcolor="{text.fill}"{style}];')
        out += [f"  {index} -> {each.target} [label=< {_text(each.label)} >];" for each in box.arrows]
    if drawn.rules is None:
        out.insert(1, '  ordering="out";')
    out += [f"  {{ rank=same; {'; '.join(map(str, row))}; }}" for row in drawn.rules or () if len(row) > 1]
    return "\n".join([*out, "}"]) + "\n"


def _text(text: str) -> str:
    # Graphviz expands \N and its like even here, and reads a bare ] as the end of markup in some versions.
    return escape(text).replace("\\", "\\\\").replace("]", "&#93;").replace("\n", "<br/>")


def _table(box: Box, text: BoxText) -> str:
    heading, figure, small, _ = text
    rows = [f"<b>{_text(heading)}</b>"] * bool(heading)
    rows += [f'<font point-size="10">{_text(figure)}</font>'] * bool(figure)
    cells = "".join(
        f'<td bgcolor="{colour}" width="{width}" height="7"></td>'
        for colour, share in box.bar
        if (width := round(share * BAR_WIDTH))
    )
    rows += [f'<table border="0" cellspacing="0" cellpadding="0"><tr>{cells}</tr></table>'] * bool(cells)
    rows += [f'<font point-size="9" color="#484848">{_text(small)}</font>'] * bool(small)
    return _stacked(rows)


def _stacked(rows: list[str]) -> str:
    return f'<table border="0" cellspacing="0">{"".join(f"<tr><td>{row}</td></tr>" for row in rows)}</table>'
