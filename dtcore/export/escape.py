"""Users' text, made harmless."""

import json


def script_json(value: object) -> str:
    """ASCII JSON that cannot end an HTML script element, or open a comment in one."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")
