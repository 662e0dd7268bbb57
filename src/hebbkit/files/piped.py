"""Numbers from a table on standard input, each row as soon as it arrives."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from . import cells
from .layout import Layout, is_filler, split
from .sources import TableOptions
from .tables import Column, Sheet, open_table
from .text import STDIN, reading_text

_MOST_HEAD = 60  # lines, within which the rows must begin


def arriving_rows(options: TableOptions, pick: Callable[[Sheet], list[Column]]) -> Iterator[list[float]]:
    """The values of the columns that `pick` chooses, from the table as far as its first row."""
    with reading_text(STDIN, options.encoding) as lines:
        head, layout, columns = _read_head(lines, options, pick)
        rows = split(itertools.chain(head[layout.first_line :], lines), layout.separator)
        for line, row in rows:
            if not is_filler(row):
                yield [_number(row, column, options, layout.first_line + line + 1) for column in columns]


def _read_head(
    lines: Iterator[str], options: TableOptions, pick: Callable[[Sheet], list[Column]]
) -> tuple[list[str], Layout, list[Column]]:
    head, fault = list[str](), "Cannot read -: it is empty."
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "head.txt"
        for line in itertools.islice(lines, _MOST_HEAD):
            head.append(line)
            copy.write_text("".join(head), encoding="utf-8")
            try:
                with open_table(copy, replace(options, encoding=None)) as sheet:
                    columns = pick(sheet)
                    sheet.check_numbers(columns)
                    assert sheet.layout
                    return head, sheet.layout, columns
            except ValueError as error:  # there is only a title or a header, so far
                fault = str(error).replace(str(copy), str(STDIN))
    raise ValueError(fault)


def _number(row: list[str], column: Column, options: TableOptions, line: int) -> float:
    cell = row[column.place] if column.place < len(row) else ""
    value = None if cell in (options.missing or ()) else cells.number(cell.removesuffix(column.unit), column.mark)
    if value is None:
        missing = cells.kind_of(cell) == "missing" or cell in (options.missing or ())
        fault = "the value is missing" if missing else f"{cell[:40]!r} is not a number, as the rest are"
        raise ValueError(f"{STDIN}, line {line}, column {column.name}: {fault}.")
    return value
