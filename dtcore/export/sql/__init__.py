"""A model as one SQL expression."""

from dtcore.export.sql.expression import to_sql

__all__ = ["to_sql"]
