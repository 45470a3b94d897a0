"""CSV files as people and spreadsheets save them."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.files import atomic_write
from actrec_ros.io.tables.cells import Row, escape_cell, unescape_cell
from actrec_ros.io.tables.columns.headers import Heading, parse_heading

HeaderCheck = Callable[[list[Heading]], list[str]]
"""Returns a description of each column that a line is missing to be the header."""

_MISSING_VALUES = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "--", "-nan(ind)"}
)
_MISSING_TO_NAN = {
    spelling: "nan" for text in _MISSING_VALUES for spelling in (text, text.upper(), text.title())
}
_DELIMITERS = ",;\t|"
_MAX_TITLE_LINE_COUNT = 50
_MAX_LINE_LENGTH = 2**20
_MAX_QUOTED_HEADER_LENGTH = 160
_WORD = re.compile(r"[^\W\d_]{2,}")
_PLAIN_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?![\w.])")
_GROUPED_INTEGER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


class NotATableError(InputError):
    """A file is not text, or has no header of the expected kind."""

    def __init__(self, message: str, code: ErrorCode = ErrorCode.INVALID_TABLE) -> None:
        super().__init__(message, code)


class NotANumberError(InputError):
    """A cell holds other text where a number is expected."""


class _RejectedHeader(NamedTuple):
    missing_columns: list[str]
    name_count: int  # of cells that hold a word
    line: int
    text: str


class Table:
    """A CSV file whose header is the first line that `check_header` accepts.

    Every method raises `InputError` for invalid content, with the line and the column.

    Attributes:
        headings: The header's cells as written.
        columns: The same, as names and units.
        titles: The cells of the lines above the header.
        decimal_mark: That of the numbers parsed so far; empty if none had one.
    """

    def __init__(self, path: Path, check_header: HeaderCheck) -> None:
        self.path = path
        self.decimal_mark = ""
        lines, self.delimiter = self._find_header(check_header)
        self.header_line = len(lines)
        *self.titles, header_cells = (_split_line(text, self.delimiter) for text in lines)
        self.headings = [unescape_cell(cell) for cell in header_cells]
        self.columns = [parse_heading(heading) for heading in self.headings]
        self._column_counts = Counter(self.columns)

    def format_location(self, line: int | None = None, column: int | None = None) -> str:
        """Return the path with a line, by default the header's, and optionally a column."""
        location = f"{self.path}, line {line or self.header_line}"
        return location if column is None else f"{location}, column {self.headings[column]!r}"

    def make_error(
        self,
        cause: str,
        line: int | None = None,
        column: int | None = None,
        code: ErrorCode = ErrorCode.INVALID_TABLE,
    ) -> InputError:
        """Return an error at a line, by default the header's, and optionally a column."""
        return InputError(f"{self.format_location(line, column)}: {cause}", code)

    def find_column(self, names: Iterable[str]) -> int | None:
        """Return the column of the first of `names`, written without separators, that has one."""
        keys = [column.key for column in self.columns]
        return next((self.require_unique(keys.index(name)) for name in names if name in keys), None)

    def require_unique(self, column: int) -> int:
        """Return `column`, unless another column has the same heading."""
        if self._column_counts[heading := self.columns[column]] > 1:
            raise self.make_error(f"two columns are named {heading.name!r}.")
        return column

    def get_unit_scale(self, column: int, scales: Mapping[str, float]) -> float | None:
        """Return the entry of `scales` for the unit in a column's heading, if it states one."""
        unit = self.columns[column].unit
        if unit and unit not in scales:
            raise self.make_error(f"the unit must be one of {', '.join(scales)}.", column=column)
        return scales.get(unit)

    def read_rows(self) -> Iterator[Row]:
        """Yield the rows below the header that are not blank. They may be shorter than it."""
        width = len(self.columns)
        with self._open_lines() as lines:
            body = islice(lines, self.header_line, None)
            reader = csv.reader(body, delimiter=self.delimiter, skipinitialspace=True)
            line = self.header_line + 1
            for cells in reader:
                if len(cells) > width and any(map(str.strip, cells[width:])):
                    raise self.make_error(
                        f"{len(cells)} cells under {width} columns. Put quotes round any cell that "
                        f"holds {self.delimiter!r}.",
                        line,
                    )
                last_line = self.header_line + reader.line_num
                # The reader extends an open quote to the end of the file, over all the rows below.
                if last_line > line and cells[-1].count(self.delimiter) >= width - 1:
                    raise self.make_error("a quote is opened and never closed.", line)
                if any(map(str.strip, cells)):
                    yield Row(line, cells)
                line = last_line + 1

    def parse_number(self, row: Row, column: int) -> float:
        """Return the number in a cell, with a decimal point or comma, or NaN if it is empty."""
        text = row.get_text(column)
        if text.lower() in _MISSING_VALUES:
            return math.nan
        try:
            value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise NotANumberError(
                f"{self.format_location(row.line, column)}: {text[:40]!r} is not a plain number "
                "such as 1234.5.",
                ErrorCode.INVALID_TABLE,
            ) from None
        if mark := "," if "," in text else "." if "." in text else "":
            self.decimal_mark = self.decimal_mark or mark
            if mark != self.decimal_mark:
                raise self.make_error(
                    f"{text!r} is ambiguous, as other numbers have {self.decimal_mark!r} for a "
                    "decimal mark. Use no thousands separators.",
                    row.line,
                    column,
                    ErrorCode.AMBIGUOUS_INPUT,
                )
        return value

    def parse_numbers(self, rows: Sequence[Row], columns: Sequence[int]) -> FloatArray:
        """Return `(rows, columns)` numbers of full-width rows; NaN if empty or out of range."""
        get_cells = itemgetter(*columns, columns[0])  # two or more indices, to get a tuple
        cells = [cell for row in rows for cell in get_cells(row.cells)]
        text = "\0".join(cells)
        marks = "".join(mark for mark in ".," if mark in text or mark == self.decimal_mark)
        if marks == ",":
            cells = text.replace(",", ".").split("\0")
        if len(marks) < 2 and (values := _convert_plain_numbers(cells)) is not None:
            numbers = values.reshape(len(rows), -1)[:, :-1]
            self.decimal_mark = marks
        else:  # This is slow, but reads rare spellings and locates an invalid cell.
            numbers = np.array(
                [[self.parse_number(row, column) for column in columns] for row in rows]
            )
        numbers[~(np.abs(numbers) < 1e30)] = np.nan
        return numbers

    def check_no_thousands_separator(self, rows: Sequence[Row], columns: Sequence[int]) -> None:
        """Raise if some columns of one quantity hold integers written as in `972` and `1.028`.

        That is assumed if every cell with a mark has three digits after it, and some are, as
        decimals, far smaller than the integers, which all stay below 1000.
        """
        max_integer = 0
        grouped_cells = []
        for row in rows:
            for column in columns:
                text = row.get_text(column)
                if _GROUPED_INTEGER.fullmatch(text):
                    grouped_cells.append((abs(float(text.replace(",", "."))), row, column))
                elif "." in text or "," in text:
                    return
                elif (digits := text.removeprefix("-")).isdecimal():
                    if len(digits) > 3:
                        return
                    max_integer = max(max_integer, int(digits))
        for magnitude, row, column in grouped_cells:
            if max_integer >= 100 and 10 * magnitude < max_integer:
                raise self.make_error(
                    f"{row.get_text(column)!r} is ambiguous, as it seems to have a thousands "
                    f"separator beside integers up to {max_integer}. Use no thousands separators.",
                    row.line,
                    column,
                    ErrorCode.AMBIGUOUS_INPUT,
                )

    def _find_header(self, check_header: HeaderCheck) -> tuple[list[str], str]:
        """Return the lines up to and including the header, and the delimiter."""
        rejected_headers = []
        leading_lines = []
        with self._open_lines() as lines:
            for line, text in enumerate(islice(lines, _MAX_TITLE_LINE_COUNT), 1):
                leading_lines.append(text)
                if text.strip():
                    rejected_headers.append(_RejectedHeader(check_header([]), 0, line, text))
                for delimiter in sorted(_DELIMITERS, key=text.count, reverse=True):
                    if len(cells := _split_line(text, delimiter)) < 2:
                        continue
                    if not (missing_columns := check_header(list(map(parse_heading, cells)))):
                        return leading_lines, delimiter
                    name_count = sum(1 for cell in cells if _WORD.search(cell))
                    rejected_headers.append(
                        _RejectedHeader(missing_columns, name_count, line, text)
                    )
        raise self._make_header_error(rejected_headers)

    def _make_header_error(self, rejected_headers: list[_RejectedHeader]) -> NotATableError:
        """Quote the line that is most like a header, which a title or a comment may precede."""
        if not rejected_headers:
            return NotATableError(f"{self.path}: the file is empty.", ErrorCode.EMPTY_INPUT)
        best = min(
            rejected_headers, key=lambda header: (len(header.missing_columns), -header.name_count)
        )
        if len(_PLAIN_NUMBER.findall(best.text)) > 2 * len(_WORD.findall(best.text)):
            return NotATableError(
                f"{self.path}: there is no header, only numbers. Add a first line that names the "
                "columns; docs/formats.md says how."
            )
        return NotATableError(
            f"{self.path}, line {best.line}: {' and '.join(best.missing_columns)} in the header "
            f"{best.text.strip()[:_MAX_QUOTED_HEADER_LENGTH]!r}."
        )

    @contextmanager
    def _open_lines(self) -> Iterator[Iterator[str]]:
        try:
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                yield self._read_bounded_lines(file)
        except UnicodeDecodeError:
            raise NotATableError(f"{self.path}: not UTF-8 text. Save it as 'CSV UTF-8'.") from None
        except csv.Error as error:
            raise InputError(
                f"{self.path}: not a CSV file, or a quote is open: {error}.",
                ErrorCode.INVALID_TABLE,
            ) from None
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}.", ErrorCode.UNREADABLE_FILE) from None

    def _read_bounded_lines(self, file: TextIO) -> Iterator[str]:
        while text := file.readline(_MAX_LINE_LENGTH):
            if len(text) == _MAX_LINE_LENGTH or "\0" in text:
                raise NotATableError(f"{self.path}: not a CSV file. Save it as 'CSV UTF-8'.")
            yield text


def write_table(path: Path, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write a CSV file atomically. Pass users' text in `rows` through `escape_cell` first."""
    with (
        atomic_write(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(escape_cell, headings))
        writer.writerows(rows)


def _split_line(text: str, delimiter: str) -> list[str]:
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])


def _convert_plain_numbers(cells: list[str]) -> FloatArray | None:
    try:
        return np.array(list(map(_MISSING_TO_NAN.get, cells, cells)), float)
    except ValueError:
        return None
