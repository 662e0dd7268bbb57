"""Each kind of table file, opened as rows that DuckDB can query in columns c0, c1 and so on."""

import csv
import dataclasses
import glob
import itertools
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from .cells import literal
from .layout import REMARK, SPACES, WIDE_SPACES, Layout, find_layout, is_filler, split
from .text import reading_text

MAX_COLUMNS = 20_000
_HEAD = 2**20  # characters in which the layout is looked for
_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": SPACES}


@dataclasses.dataclass(frozen=True)
class TableOptions:
    """How to read a table where the file leaves doubt.

    Parameters
    ----------
    encoding
        The text encoding, if it is not UTF-8: cp1252, big5, gbk, utf-16 and so on.
    separator
        The character between columns, or "tab" or "space".
    decimal
        The decimal mark, "." or ",".
    header
        The line that holds the column names, or 0 if none does.
    missing
        A value that stands for a missing one, as in --missing=-999. May be repeated.
    text
        A column of categories that look like numbers. May be repeated.
    sheet
        The sheet of a workbook, if not the first.
    dates
        The order of day, month and year in dates such as 01/02/03: dmy, mdy or ymd.
    """

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    missing: list[str] | None = None
    text: list[str] | None = None
    sheet: str | None = None
    dates: str | None = None


@dataclasses.dataclass(frozen=True)
class Source:
    query: str
    names: list[str]  # empty where a column has none
    typed: list[bool]  # whether a column holds numbers already, not text
    layout: Layout | None = None
    copy: Path | None = None  # the data lines in UTF-8

    def line_of(self, row: int) -> str:
        """Where the user will find a row of data, counted from 0."""
        if self.layout is None or self.copy is None:
            return f"row {row + 1}"
        with self.copy.open(encoding="utf-8") as file:
            lines = (line for line, cells in split(file, _delimiter(self.layout)) if not is_filler(cells))
            return f"line {self.layout.first_line + next(itertools.islice(lines, row, None), row) + 1}"


def open_source(database: Any, path: Path, options: TableOptions, folder: Path) -> Source:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        path.stat()
        return _parquet(database, path)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        path = _sheet_as_text(database, path, options.sheet, folder)
        options = dataclasses.replace(options, separator=",", encoding=None)
    with reading_text(path, options.encoding) as file:
        return _text(file, options, folder / "rows.csv")


def _check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}")


def _parquet(database: Any, path: Path) -> Source:
    scan = f"read_parquet({literal(glob.escape(str(path.resolve())))}, hive_partitioning = false)"
    rows = database.sql(f"FROM {scan}")
    _check_width(len(rows.columns))
    typed = [kind.id.endswith(("int", "integer", "float", "double", "decimal")) for kind in rows.types]
    columns = (f"#{i + 1}::{'DOUBLE' if number else 'VARCHAR'} AS c{i}" for i, number in enumerate(typed))
    return Source(f"SELECT {', '.join(columns)}, NULL::VARCHAR AS extra FROM {scan}", rows.columns, typed)


def _sheet_as_text(database: Any, path: Path, sheet: str | None, folder: Path) -> Path:
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"it has no sheet {sheet!r}, only {', '.join(book.sheet_names)}")
        # As text a number keeps only nine decimals, so numbers are read a second time as such.
        views: Any = [book.load_sheet(sheet or 0, header_row=None, skip_rows=0, dtypes=t) for t in ("string", "float")]
    except fastexcel.FastExcelError as error:
        raise ValueError(f"it is not a workbook, or is damaged ({str(error).splitlines()[0]})") from None
    _check_width(views[0].width)
    rows = [database.from_arrow(view).fetchall() for view in views if view.width] or [[], []]
    with (folder / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_exact_cells, *rows))
    return folder / "sheet.csv"


def _exact_cells(texts: Iterable[str | None], numbers: Iterable[float | None]) -> list[str | None]:
    return [
        text
        if number is None or not (text or "").lstrip("-")[:1].isdigit() or ":" in (text or "")
        else repr(number).removesuffix(".0")
        for text, number in zip(texts, numbers, strict=True)
    ]


def _delimiter(layout: Layout) -> str:
    return "\t" if layout.separator in (SPACES, WIDE_SPACES) else layout.separator


def _text(file: IO[str], options: TableOptions, copy: Path) -> Source:
    """Copy the data lines, in one encoding and one kind of line end, for DuckDB to parse."""
    separator = _SEPARATORS.get(options.separator or "", options.separator)
    if separator is not None and len(separator) != 1:
        raise ValueError(f'the separator must be one character, "tab" or "space"; got {separator!r}')
    head = [line + "\n" for line in (file.read(_HEAD) + file.readline(16 * _HEAD)).split("\n")]
    head = head[:-1] if head[-1] == "\n" else head
    if "\0" in "".join(head[:1]):
        raise UnicodeError
    _check_width(max(head[-1].count(mark) for mark in ",;\t") + 1 if head else 0)
    layout = find_layout(head, separator, options.header)
    _check_width(layout.width)
    with copy.open("w", encoding="utf-8", newline="") as out:
        if layout.separator in (SPACES, WIDE_SPACES):
            writer = csv.writer(out, delimiter="\t", lineterminator="\n")
            for line, cells in split(itertools.chain(head[layout.first_line :], file), layout.separator):
                if not is_filler(cells) and len(cells) != layout.width:
                    where = f"line {layout.first_line + line + 1} has {len(cells)} cells, not {layout.width}"
                    raise ValueError(
                        f"{where}. Between spaces, quote a cell of two words, and write NA for an empty one"
                    )
                writer.writerow(cells)
        else:
            out.writelines(head[layout.first_line :])
            shutil.copyfileobj(file, out)
    cells = [f"c{i}" for i in range(layout.width)]
    types = ", ".join(f"'{name}': 'VARCHAR'" for name in [*cells, "extra"])
    scan = (
        f"read_csv({literal(glob.escape(str(copy)))}, columns = {{{types}}}, delim = {literal(_delimiter(layout))}, "
        "header = false, auto_detect = false, quote = '\"', escape = '\"', null_padding = true, parallel = false, "
        "strict_mode = false, hive_partitioning = false)"
    )
    rest = f"concat({', '.join([*cells[1:], 'extra'])})"
    # The same rows as is_filler drops. Most rows are decided by their first cell.
    filler = (
        rf"CASE WHEN regexp_matches(c0, '^\s*-?[0-9A-Za-z]') THEN false ELSE "
        rf"regexp_full_match(concat(c0, {rest}), '\s*|[\s:]*[-=]{{3,}}[-+=:\s]*') "
        rf"OR (regexp_matches(coalesce(c0, ''), '^\s*({REMARK})') AND trim({rest}) = '') END"
    )
    names = layout.names or [""] * layout.width
    return Source(f"FROM {scan} WHERE NOT ({filler})", names, [False] * layout.width, layout, copy)
