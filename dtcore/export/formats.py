"""The formats of `export`. Each one's module is imported on first use."""

import inspect
from importlib import import_module
from numbers import Integral
from typing import Any

from dtcore.export.subject import Subject

DESCRIPTIONS = {
    "text": "text:describe",
    "rules": "rules:to_rules",
    "json": "data:to_json",
    "dot": "pictures.dot:to_dot",
    "html": "pictures.page:to_html",
    "png": "pictures.plot:to_png",
    "svg": "pictures.plot:to_svg",
    "pdf": "pictures.plot:to_pdf",
}
PROGRAMS = {
    "python": "code.scripts:to_python",
    "c": "code.c:to_c",
    "java": "code.java:to_java",
    "javascript": "code.scripts:to_javascript",
    "sql": "sql.expression:to_sql",
    "onnx": "onnx.model:to_onnx",
}
"""These are made of the lowered model."""
FORMATS = DESCRIPTIONS | PROGRAMS


def export(subject: Subject, format: str, options: dict[str, Any]) -> Any:
    """Text, or bytes for the binary formats."""
    module, _, name = FORMATS[format].partition(":")
    function = getattr(import_module(f"dtcore.export.{module}"), name)
    known = list(inspect.signature(function).parameters)[1:]
    for option, value in options.items():
        if option not in known:
            raise ValueError(f"the {format} format has no option {option!r}; it has {', '.join(known) or 'none'}")
        if option.startswith("max_") and value is not None and (not isinstance(value, Integral) or int(value) < 0):
            raise ValueError(f"{option} must be a whole number, 0 or more, not {value!r}")
    if format in DESCRIPTIONS:
        return function(subject, **options)
    from dtcore.export.lower import lower

    return function(lower(subject), **options)
