"""A model in Graphviz's language."""

from html import escape

from dtcore.export.pictures.abridge import abridged, box_text
from dtcore.export.pictures.diagram import Box, diagram
from dtcore.export.subject import Subject

BAR_WIDTH = 80


def to_dot(subject: Subject, max_depth: int | None = None, max_leaves: int | None = None, tree: int = 0) -> str:
    """All text is in HTML-like labels, where character references keep it from being read as anything else."""
    drawn = abridged(diagram(subject, max_depth, max_leaves, tree), subject)
    keys = "".join(f'<td bgcolor="{colour}" width="12"></td><td>{_text(name)} </td>' for colour, name in drawn.legend)
    keys = f"<td>{drawn.caption} </td>" * bool(drawn.caption) + keys
    key_table = f'<table border="0"><tr>{keys}</tr></table>'
    if drawn.footnote:
        key_table = f'<table border="0"><tr><td>{key_table}</td></tr><tr><td>{_text(drawn.footnote)}</td></tr></table>'
    legend = f", label=<{key_table}>" * bool(keys)
    out = [
        "digraph model {",
        f'  graph [bgcolor="white", fontname="Helvetica", fontsize=10, ranksep=0.3{legend}];',
        '  node [shape=box, style="rounded", color="#9aa0a6", fontname="Helvetica", fontsize=11, margin=0.04];',
        '  edge [color="#777777", arrowsize=0.6, fontname="Helvetica", fontsize=10];',
    ]
    firsts = {row[0] for row in drawn.rules or ()}
    for index, box in enumerate(drawn.boxes):
        style = ', style="rounded,dashed"' * bool(box.note) + ', group="spine"' * (index in firsts)
        out.append(f"  {index} [label=<{_table(box)}>{style}];")
        out += [f"  {index} -> {each.target} [label=< {_text(each.label)} >];" for each in box.arrows]
    if drawn.rules is None:
        out.insert(1, '  ordering="out";')
    out += [f"  {{ rank=same; {'; '.join(map(str, row))}; }}" for row in drawn.rules or () if len(row) > 1]
    return "\n".join([*out, "}"]) + "\n"


def _text(text: str) -> str:
    # Graphviz expands \N and its like even here, and reads a bare ] as the end of markup in some versions.
    return escape(text).replace("\\", "\\\\").replace("]", "&#93;").replace("\n", "<br/>")


def _table(box: Box) -> str:
    heading, small = box_text(box)
    rows = [f"<b>{_text(heading)}</b>"] * bool(heading)
    cells = "".join(
        f'<td bgcolor="{colour}" width="{width}" height="7"></td>'
        for colour, share in box.bar
        if (width := round(share * BAR_WIDTH))
    )
    rows += [f'<table border="0" cellspacing="0" cellpadding="0"><tr>{cells}</tr></table>'] * bool(cells)
    rows += [f'<font point-size="9" color="#555555">{_text(small)}</font>'] * bool(small)
    return f'<table border="0" cellspacing="0">{"".join(f"<tr><td>{row}</td></tr>" for row in rows)}</table>'
