"""What a model remembers of its training columns."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["numeric", "categorical", "set"]
Level: TypeAlias = str | bool | int | float


@dataclass(frozen=True, slots=True)
class ColumnSchema:
    """One column. A level's code is its position in `levels`; all of `rare` share the next code."""

    kind: Kind
    levels: tuple[Level, ...] = ()
    rare: tuple[Level, ...] = ()
    datetime: bool = False
    """A numeric column of instants, held as seconds since 1970-01-01 UTC."""

    @property
    def n_codes(self) -> int:
        return len(self.levels) + bool(self.rare)

    def values(self, code: int) -> tuple[Level, ...]:
        """The categories that `code` stands for."""
        return self.levels[code : code + 1] or self.rare


@dataclass(frozen=True)
class Schema:
    """The training columns in order. `names` is None where the data had none."""

    columns: tuple[ColumnSchema, ...]
    names: tuple[str, ...] | None = None

    def key(self, column: int) -> str | int:
        """What a Query calls the column: its name, or its position in unnamed data."""
        return column if self.names is None else self.names[column]

    def label(self, column: int) -> str:
        """What text shown to people calls the column."""
        return f"x{column}" if self.names is None else self.names[column]
