"""Regular expressions, as RE2 reads them, for the words of a running text."""

from collections import defaultdict
from functools import cache
from itertools import pairwise

from dtcore.data.words import Role, role, role_runs

_END_OF_UNICODE = 0x110000


@cache
def character_class(*roles: Role) -> str:
    """Any character that has one of these roles."""
    runs = pairwise([*role_runs(), (_END_OF_UNICODE, Role.BREAK)])
    ranges = (rf"\x{{{start:x}}}-\x{{{stop - 1:x}}}" for (start, kind), (stop, _) in runs if kind in roles)
    return f"[{''.join(ranges)}]"


class WordPatterns:
    """For a target that can match a text, but not rewrite it. No character of a word is special in a pattern."""

    def __init__(self, foldings: dict[str, str]) -> None:
        self._letters: dict[str, str] = defaultdict(str)
        """By folded form, the letters that become it."""
        for letter, form in foldings.items():
            self._letters[form] += letter
        self._longest = max(map(len, self._letters), default=1)
        self._ignored = character_class(Role.IGNORED) + "*"

    def holding(self, word: str) -> str:
        """What matches the whole of a text that has this folded word."""
        if role(word[0]) == Role.UNSPACED:
            return f"(?s).*{self._ignored.join(word)}.*"
        end = character_class(Role.BREAK, Role.UNSPACED)
        return f"(?s)(?:.*{end})?{self._ignored}{self._spellings(word)}(?:{end}.*)?"

    def _spellings(self, part: str) -> str:
        """Any letters that fold to this. Its middle lies between two of them, or within one, as ß gives ss."""
        if len(part) <= 1:
            return part and f"[{part}{self._letters.get(part, '')}]{self._ignored}"
        middle = len(part) // 2
        ways = [self._spellings(part[:middle]) + self._spellings(part[middle:])]
        for start in range(max(middle - self._longest + 1, 0), middle):
            for stop in range(middle + 1, min(start + self._longest, len(part)) + 1):
                if letters := self._letters.get(part[start:stop]):
                    before, after = self._spellings(part[:start]), self._spellings(part[stop:])
                    ways.append(f"{before}[{letters}]{self._ignored}{after}")
        return ways[0] if len(ways) == 1 else f"(?:{'|'.join(ways)})"
