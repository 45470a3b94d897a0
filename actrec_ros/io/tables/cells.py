"""The text of single CSV cells: escaping, ids and clock times."""

import re
import unicodedata
from typing import NamedTuple

# A spreadsheet evaluates a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-]\d*[.,]?\d+")
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d?)(?:[.,](\d+)|:(\d{3,9}))?")
# A JSON or Python list or object, even if it is truncated.
_STRUCTURED = re.compile(r"""[\[{]\s*(?:[\[{"'\]}]|.*[:,].*[\]}]$)""", re.DOTALL)


class Row(NamedTuple):
    """The number of the line on which a row starts, and its raw cells."""

    line: int
    cells: list[str]

    def get_text(self, column: int | None) -> str:
        """Return a cell's unescaped text, which is empty if the row or table has no such cell."""
        if column is None or column >= len(self.cells):
            return ""
        return unescape_cell(self.cells[column])


def escape_cell(text: str) -> str:
    """Return a cell that a spreadsheet shows as text, and that `unescape_cell` restores."""
    text = text.strip()
    return f"'{text}" if _FORMULA.match(text) else text


def escape_extra_cell(text: str) -> str:
    """Like `escape_cell`, but keep a signed number in one of the user's columns a number."""
    return text if _SIGNED_NUMBER.fullmatch(text) else escape_cell(text)


def unescape_cell(cell: str) -> str:
    """Return the text that a raw cell represents."""
    text = cell.strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def normalize_id(text: str) -> str:
    """Return an id in Unicode NFC, less the `.0` that data tools add in a column with gaps."""
    if text.endswith(".0") and text[:-2].isdecimal():
        return text[:-2]
    return unicodedata.normalize("NFC", text)


def is_structured(text: str) -> bool:
    """Return whether a cell holds a serialised list or object instead of one value."""
    return _STRUCTURED.match(text) is not None


def parse_clock_seconds(text: str) -> float | None:
    """Return the seconds in `1:02.5`, `00:01:02,500` or `00:01:02:500`; None for other text."""
    if not (match := _CLOCK.fullmatch(text)) or (match[5] and not match[1]):
        return None
    hours, minutes, seconds, fraction, fraction_after_colon = match.groups("0")
    whole_seconds = 3600 * int(hours) + 60 * int(minutes) + int(seconds)
    return float(f"{whole_seconds}.{fraction_after_colon if match[5] else fraction}")
