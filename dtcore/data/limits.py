"""The largest inputs that dtcore takes."""

LIMITS = {"rows": 2**31 - 1, "columns": 2**24, "levels": 2**26, "classes": 2**24, "entries": 2**31 - 1}


def check_limit(what: str, count: int, where: str = "X") -> None:
    """Refuse `count` rows, columns, levels, classes or stored entries if that is past the limit."""
    if count > LIMITS[what]:
        raise ValueError(f"{where} has {count:,} {what}; the limit is {LIMITS[what]:,}")
