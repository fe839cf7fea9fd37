"""A database's cell read as the model reads it. In SQLite any column may hold text, as after a CSV import."""

from dataclasses import dataclass

from dtcore.data.matching import MARKERS
from dtcore.export.program import InputKind
from dtcore.export.sql.literals import among, quoted

_SPACES = {"sqlite": "char(32, 9, 13, 10)", "duckdb": r"e' \t\r\n'", None: "' '"}
"""The two databases have no common way to write a tab."""
_NO_NUMBERS = ("text", "blob", "VARC", "ENUM", "BLOB", "DATE", "TIME", "UUID")
"""How the names of types begin, in SQLite and then in DuckDB."""


@dataclass(frozen=True)
class Cell:
    """Each property is an SQL expression."""

    name: str
    dialect: str | None

    @property
    def text(self) -> str:
        return f"CAST({self.name} AS TEXT)"

    @property
    def trimmed(self) -> str:
        return f"trim({self.name if self.dialect == 'sqlite' else self.text}, {_SPACES[self.dialect]})"

    @property
    def is_marker(self) -> str:
        return among(self.trimmed, map(quoted, sorted(MARKERS)))

    @property
    def has_number_type(self) -> str:
        if self.dialect == "sqlite":
            return f"typeof({self.name}) IN ('integer', 'real')"
        return f"substr(typeof({self.name}), 1, 4) NOT IN ({', '.join(map(quoted, _NO_NUMBERS))})"

    def bound(self, literal: str) -> str:
        """A number to compare the cell with. Only beside a CAST does SQLite take a numeral for its number."""
        return literal if self.dialect == "duckdb" else f"CAST({literal} AS DOUBLE)"

    @property
    def is_number(self) -> str:
        """Or a numeral."""
        return f"{self.name} <= {self.bound('9e999')}"

    @property
    def is_no_number(self) -> str:
        """Other text and bytes in SQLite, and NaN in DuckDB, lie above infinity. That is far quicker than typeof."""
        return f"{self.name} > {self.bound('9e999')}"

    @property
    def number(self) -> str:
        """A float64, or NULL."""
        if self.dialect == "duckdb":
            return f"NULLIF({self.name} + 0e0, 'NaN')"
        return f"CASE WHEN {self.is_number} THEN {self.name} + 0e0 END"

    @property
    def seconds(self) -> str:
        """Since 1970, or NULL."""
        name = self.name
        if self.dialect == "duckdb":
            return f"(epoch(date_trunc('second', {name})) + nanosecond({name}) % 1000000000 / 1e9)"
        # SQLite's own reader rounds to milliseconds, and knows no offset but +HH:MM. So it gets only the plainest
        # spellings whole, and of others the clock.
        is_plain = f"{name} LIKE '____-__-_____:__:__' OR length({name}) = 10"
        fraction = f"CASE substr({name}, 20, 1) WHEN '.' THEN CAST(substr({name}, 20, 7) AS REAL) ELSE 0e0 END"
        hhmm = f"CAST(substr({self._offset} || '00', 1, 5) AS INTEGER)"
        hours, minutes = f"{hhmm} / 100", f"{hhmm} % 100"
        return (
            f"CASE WHEN typeof({name}) <> 'text' THEN {name} WHEN {is_plain} THEN strftime('%s', {name}) + 0e0 "
            f"ELSE {self._clock} - {hours} * 3600 - {minutes} * 60 + {fraction} END"
        )

    @property
    def _zone(self) -> str:
        """What follows the time of day: nothing, Z, +01, +0100 or +01:00."""
        return f"ltrim(substr({self.name}, 12), '0123456789:.')"

    @property
    def _offset(self) -> str:
        return f"replace({self._zone}, ':', '')"

    @property
    def _clock(self) -> str:
        """The seconds since 1970 without the fraction and the zone."""
        return f"strftime('%s', substr({self.name}, 1, min(19, length({self.name}) - length({self._zone}))))"

    @property
    def is_iso(self) -> str:
        """In SQLite, whether this is text that `seconds` reads. Adding no days shows up a 30th of February."""
        day, two = f"substr({self.name}, 1, 10)", "[0-9][0-9]"
        offsets = " OR ".join(f"{self._offset} GLOB '{each}'" for each in ("", "Z", f"[+-]{two}", f"[+-]{two}{two}"))
        return f"(date({day}, '+0 days') IS {day} AND {self._clock} IS NOT NULL AND ({offsets}))"

    def unread(self, kind: InputKind) -> str | None:
        """What is true of a cell that is no number, instant, set or text. DuckDB refuses such a column by its type."""
        name = self.name
        if self.dialect == "duckdb":
            return None
        if kind == "set":
            return f"json_type({name}) <> 'array'"
        if kind == "text":  # SQLite's functions stop at a NUL.
            return f"typeof({name}) NOT IN ('text', 'null') OR instr({name}, char(0)) > 0"
        if kind == "number":
            return f"{self.is_no_number} AND NOT {self.is_marker}"
        # The first two spare most cells the long test.
        reads = f"datetime({name}, '+0 days') IS replace({name}, 'T', ' ') OR date({name}, '+0 days') IS {name}"
        reads += f" OR {self.is_iso} OR {self.is_marker}"
        return f"typeof({name}) = 'blob' OR typeof({name}) = 'text' AND NOT ({reads})"

    def failure(self, message: str) -> str:
        """Raises an error that shows the cell. SQLite has no function for that, but quotes a JSON path that is bad."""
        if self.dialect == "duckdb":
            return f"error({quoted(f'dtcore {message}: ')} || {self.text})"
        return f"json_extract('{{}}', {quoted(f'$dtcore {message}: ')} || {self.text})"
