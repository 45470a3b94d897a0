"""Editing a user's labels file, so that only the cells that change are rewritten."""

import io
import re
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import get_action_key, normalize_action_name
from actrec_ros.core.support.files import atomic_write
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.tables.cells import escape_cell, escape_extra_cell
from actrec_ros.io.tables.labels import (
    Label,
    LabelsTable,
    format_relative_path,
    format_seconds,
    resolve_path,
    write_labels,
)


class _RawRow(NamedTuple):
    """A row's offsets in the file's text, its cells with their quotes, and its line ending."""

    start: int
    stop: int
    cells: list[str]
    line_ending: str


class LabelsFile:
    """A snapshot of a labels file, which need not exist yet.

    `labels` has one for each row, duplicates included, whether or not its recording exists.
    """

    def __init__(self, path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> None:
        self.path = path
        self._content = _read_content(path)
        is_empty = not self._content.removeprefix("\ufeff".encode()).strip()
        self._source = None if is_empty else LabelsTable(path, options)
        self.labels = self._source.labels if self._source else []

    def save(self, changed: Mapping[int, Label | None] = {}, added: Iterable[Label] = ()) -> None:
        """Replace the rows at some indices of `labels`, delete those given None, and add rows.

        Everything else is kept byte for byte, except that the header gains a column that a row
        needs. To save again, make a new `LabelsFile`.

        Raises:
            InputError: If the file has changed since the snapshot, or cannot be written.
        """
        if _read_content(self.path) != self._content:
            raise InputError(
                f"{self.path}: it was changed elsewhere, so nothing was saved.",
                ErrorCode.EDIT_CONFLICT,
            )
        if not self._source:
            write_labels(added, self.path)
            return
        content = _Editor(self._source, self._content.decode(), changed).render(added).encode()
        if content != self._content:
            with atomic_write(self.path) as temporary_path:
                temporary_path.write_bytes(content)


def _read_content(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.exists() else b""
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.", ErrorCode.UNREADABLE_FILE) from None


class _Editor:
    """Applies one set of changes to the text of a labels file."""

    def __init__(self, source: LabelsTable, text: str, changed: Mapping[int, Label | None]) -> None:
        self._source = source
        self._text = text
        self._changed = changed
        self._delimiter = source.table.delimiter
        unquoted = f"[^{self._delimiter}\r\n]*"
        self._cell_pattern = re.compile(
            f'\ufeff? *"(?:[^"]|"")*"(?!"){unquoted}|(?!\ufeff? *"){unquoted}'
        )
        offsets = [0, 0, *accumulate(map(len, io.StringIO(text, newline="")))]  # by line number
        header_line = source.table.header_line
        self._header = self._split_row(header_line, offsets[header_line], offsets[header_line + 1])
        self._rows = [
            self._split_row(row.line, offsets[row.line], len(text)) for row in source.rows
        ]
        self._last_row = (self._rows or [self._header])[-1]
        self._new_headings: list[str] = []
        # The first raw cell of each recording, and of each action in a row that keeps its action.
        self._recording_cells: dict[Path, str] = {}
        self._action_cells: dict[str, str] = {}
        for index, (label, row) in enumerate(zip(source.labels, source.rows, strict=True)):
            recording_cell = row.cells[source.columns["recording"]].strip()
            self._recording_cells.setdefault(label.recording, recording_cell)
            new_label = changed.get(index, label)
            if new_label and normalize_action_name(new_label.action) == label.action:
                action_cell = row.cells[source.columns["action"]].strip()
                self._action_cells.setdefault(get_action_key(label.action), action_cell)

    def render(self, added: Iterable[Label]) -> str:
        """Return the file's text with the changes made and `added` appended."""
        changed_rows = {
            index: self._format_row(label, self._source.labels[index], self._rows[index].cells)
            for index, label in self._changed.items()
            if label
        }
        added_rows = [self._format_row(label, None, []) for label in added]
        header = self._header
        new_headings = [self._format_cell(name, header.cells[-1]) for name in self._new_headings]
        pieces = [
            self._text[: header.start],
            self._delimiter.join(header.cells + new_headings),
            header.line_ending,
        ]
        offset = header.stop
        for index, row in enumerate(self._rows):
            if index in self._changed:
                pieces.append(self._text[offset : row.start])
                pieces.append(
                    changed_rows[index] + row.line_ending if index in changed_rows else ""
                )
                offset = row.stop
        text = "".join(pieces) + self._text[offset : self._last_row.stop]
        line_ending = header.line_ending or "\n"
        if added_rows and not text.endswith(("\r", "\n")):
            text += line_ending
        text += "".join(row + line_ending for row in added_rows)
        return text + self._text[self._last_row.stop :]

    def _split_row(self, line: int, start: int, limit: int) -> _RawRow:
        cells = []
        offset = start
        while match := self._cell_pattern.match(self._text, offset, limit):
            cells.append(match[0])
            offset = match.end()
            if not self._text.startswith(self._delimiter, offset):
                stop = min(offset + 1 + self._text.startswith("\r\n", offset), len(self._text))
                return _RawRow(start, stop, cells, self._text[offset:stop])
            offset += 1
        raise self._source.table.make_error("a quote is opened and never closed.", line)

    def _format_row(self, label: Label, old_label: Label | None, old_cells: list[str]) -> str:
        """Return a row in which only the cells where `label` differs from `old_label` are new."""
        texts = self._format_changed_cells(label, old_label)
        width = max(len(old_cells or self._header.cells), max(texts, default=0) + 1)
        templates = old_cells + self._last_row.cells[len(old_cells) :]
        templates += [self._header.cells[-1]] * (width - len(templates))
        cells = old_cells + [""] * (width - len(old_cells))
        for column, text in texts.items():
            cells[column] = self._format_cell(text, templates[column])
        return self._delimiter.join(cells)

    def _format_changed_cells(self, label: Label, old_label: Label | None) -> dict[int, str]:
        """Return the new, unquoted text of each column that changes."""
        source = self._source
        recording = resolve_path(label.recording)
        texts_by_name: dict[str, str] = {}
        texts = self._format_extra_cells(label) if old_label is None else {}
        if not old_label or recording != old_label.recording:
            existing_cell = self._recording_cells.get(recording)
            texts_by_name["recording"] = existing_cell or self._format_path(recording)
        if not old_label or normalize_action_name(label.action) != old_label.action:
            existing_cell = self._action_cells.get(get_action_key(label.action))
            texts_by_name["action"] = existing_cell or escape_cell(label.action)
        if source.intervals.columns:
            texts |= self._format_interval_cells(label, old_label)
        else:
            for name, time in (("start", label.start), ("end", label.end)):
                texts_by_name[name] = format_seconds(time).replace(
                    ".", source.intervals.decimal_mark
                )
        for name in ("person", "subject"):
            if getattr(label, name) != getattr(old_label, name, None):
                texts_by_name[name] = escape_cell(getattr(label, name) or "")
        for name, text in texts_by_name.items():
            if text or name in source.columns:
                texts[self._get_or_add_column(name)] = text
        return texts

    def _format_interval_cells(self, label: Label, old_label: Label | None) -> dict[int, str]:
        intervals = self._source.intervals
        get_frame_times = partial(self._source.get_frame_times, resolve_path(label.recording))
        texts = intervals.format_interval(label.start, label.end, get_frame_times)
        old_interval = (old_label.start, old_label.end) if old_label else (None, None)
        old_texts = intervals.format_interval(*old_interval, get_frame_times)
        return {
            column: text
            for column, text, old_text in zip(intervals.columns, texts, old_texts, strict=True)
            if text != old_text
        }

    def _format_extra_cells(self, label: Label) -> dict[int, str]:
        """Return a new row's extra cells, each spelt as in another row that has the same text."""
        texts = {}
        for name, text in label.extra:
            if text and (column := self._source.extra_columns.get(name)) is not None:
                equal_cells = (
                    row.cells[column] for row in self._source.rows if row.get_text(column) == text
                )
                texts[column] = next(equal_cells, escape_extra_cell(text))
        return texts

    def _get_or_add_column(self, name: str) -> int:
        if name in self._source.columns:
            return self._source.columns[name]
        if name not in self._new_headings:
            self._new_headings.append(name)
        return len(self._header.cells) + self._new_headings.index(name)

    def _format_path(self, recording: Path) -> str:
        """Return a path in the last row's style: absolute, from `./`, or with backslashes."""
        source = self._source
        template = source.rows[-1].get_text(source.columns["recording"]) if source.rows else ""
        if template.startswith("/"):
            return str(recording)
        path = format_relative_path(recording, source.table.path)
        if template.startswith(("./", ".\\")) and not path.startswith("../"):
            path = f"./{path}"
        return escape_cell(path.replace("/", "\\") if "\\" in template else path)

    def _format_cell(self, text: str, template: str) -> str:
        """Return a cell indented like `template`, and quoted if needed or if that is needlessly."""
        special_character = re.compile(f'[{self._delimiter}"\r\n]')
        stripped = template.strip()
        is_always_quoted = stripped.startswith('"') and not special_character.search(stripped[1:-1])
        if is_always_quoted or special_character.search(text):
            text = '"' + text.replace('"', '""') + '"'
        return " " * template.startswith(" ") + text
