"""Where the table is in a text file: its separator, its header and its first row of data.

DuckDB's sniffer takes a row of units for data, and cannot split columns aligned with spaces.
"""

import collections
import csv
import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator

from .cells import column_kind, kind_of, shared_unit

SPACES, WIDE_SPACES = " ", "  "
REMARK = r"#|```|~~~"
_UNIT = r"[-#]?|[\[(].*[\])]|.*[/°%²³].*|.{1,3}|units?|counts?|days?|years?|degrees?|grams?|met(er|re)s?|yyyy.*"
_PREAMBLE = 50  # rows in which the header is looked for
_CELLS_JUDGED = 20_000


@dataclasses.dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    names: list[str] | None
    first_line: int  # of the data, from 0
    skipped: list[int]  # lines between the header and the data, such as units


def split(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the number of the line it starts on."""
    if separator == WIDE_SPACES:
        lines, separator = (re.sub(r"\s{2,}|\t", "\t", line.strip()) for line in lines), "\t"
    elif separator == SPACES:
        lines = (" ".join(line.split()) for line in lines)
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        yield start, [cell.strip() for cell in cells]
        start = reader.line_num


def is_filler(cells: list[str]) -> bool:
    """An empty row, a comment or a rule of dashes."""
    filled = [cell for cell in cells if cell]
    remark = len(filled) == 1 and re.match(REMARK, cells[0])
    return bool(not filled or remark or all(re.fullmatch(r":?[-=]{3,}[-+=:]*", cell) for cell in filled))


def find_layout(head: list[str], separator: str | None, header_line: int | None) -> Layout:
    """`header_line` counts from 1, and 0 says that there is none; None looks for it."""
    separator = separator or _separator(head)
    records = [record for record in split(head, separator) if not head[record[0]].lower().startswith("sep=")]
    rows = [(line, cells) for line, cells in records if not is_filler(cells)]
    if not rows:
        raise ValueError("it is empty")
    width = _usual_width([cells for _, cells in rows])[0]
    body = [cells for _, cells in rows[min(len(rows) // 2, _PREAMBLE) :]][: max(5, _CELLS_JUDGED // width)]
    columns = [[cells[i] for cells in body if i < len(cells)] for i in range(width)]
    shape = _Body(columns, list(map(column_kind, columns)), list(map(shared_unit, columns)))

    if header_line is None:
        at = _header_row(rows, shape)
    else:
        at = next((k for k, (line, _) in enumerate(rows) if line == header_line - 1), None)
        if at is None and header_line:
            raise ValueError(f"its line {header_line} holds no header")
    if at is None and separator == "," and (len(rows[0][1]), width) == (1, 2) and all(map(str.isdecimal, columns[1])):
        return find_layout(head, "\t", header_line)  # one name, over numbers with commas in them
    if at is None:
        start = next(
            (
                k
                for k, (_, cells) in enumerate(rows)
                if shape.has_data(cells) and (len(cells) >= width or not shape.has_words(cells))
            ),
            0,
        )
        return Layout(separator, width, None, rows[start][0], [])
    units = list(itertools.takewhile(lambda row: shape.is_units(row[1]), rows[at + 1 : at + 3]))
    if at + 1 + len(units) >= len(rows):
        raise ValueError("it has a header, but no rows of data (in a workbook, see --sheet)")
    names = rows[at][1]
    names = [names[0].lstrip("# ") or names[0], *names[1:]]
    if separator in (SPACES, WIDE_SPACES) and names[0] == "#" and len(names) > width:
        names = names[1:]
    if len(names) < width and any(columns[-1]) and separator != SPACES:
        if len(names) == width - 1 and shape.has_row_names:
            names = ["", *names]  # R and pandas write no name above them
        else:
            width = len(names)
    if separator == SPACES and len(names) != width:
        raise ValueError(f"its header has {len(names)} words for {width} columns. Quote names that hold a space")
    width = max(width, len(names))
    names += [""] * (width - len(names))
    return Layout(separator, width, names, rows[at + 1 + len(units)][0], [line for line, _ in units])


@dataclasses.dataclass(frozen=True)
class _Body:
    """Some rows from well below the header, by column."""

    columns: list[list[str]]
    kinds: list[str]
    units: list[str]

    def _typed(self, cells: list[str]) -> list[str]:
        """The kinds of a row's cells in the columns of numbers and dates."""
        typed = zip(cells, self.kinds, self.units, strict=False)
        return [kind_of(cell.removesuffix(unit) or cell) for cell, kind, unit in typed if kind in ("number", "date")]

    @property
    def has_row_names(self) -> bool:
        first = self.columns[0]
        counted = first == [str(int(first[0]) + k) for k in range(len(first))] if first[0].isdecimal() else False
        return len(self.columns[-1]) == len(set(first)) == len(first) and (counted or self.kinds[0] != "number")

    def has_data(self, cells: list[str]) -> bool:
        if {"number", "date"} & set(self.kinds):
            return bool({"number", "date"} & set(self._typed(cells)))
        return self._recurs(cells)

    def has_words(self, cells: list[str]) -> bool:
        return "text" in self._typed(cells)

    def is_names(self, cells: list[str]) -> bool:
        """A word over every column, of which two or more hold numbers: no slip in a row of data does that."""
        words = len(cells) == len(self.kinds) and all(kind_of(cell) == "text" for cell in cells)
        return words and len(self._typed(cells)) > 1 and not self._recurs(cells)

    def is_heading(self, cells: list[str]) -> bool:
        kinds = self._typed(cells)
        return kinds.count("text") > kinds.count("number") and "date" not in kinds and not self._recurs(cells)

    def is_units(self, cells: list[str]) -> bool:
        return self.is_heading(cells) or set(cells) <= {"-", ""}

    def is_numbering(self, cells: list[str]) -> bool:
        """Names such as 0, 1, 2 or 2019, 2020, 2021, over columns that do not count so."""

        def counts(row: Iterable[str]) -> bool:
            run = [int(cell) for cell in row if re.fullmatch(r"\d{1,9}", cell)]
            return (
                len(run) > 2
                and (run[0] == 0 or run[0] > 1700 or len(run) > 5)
                and run == list(range(run[0], run[0] + len(run)))
            )

        whole = all(cell.lstrip("-").isdecimal() for column in self.columns[1:-1] for cell in column)
        return counts(cells) and (len(cells) > 5 or not whole) and not counts(c[-1] for c in self.columns if c)

    def _recurs(self, cells: list[str]) -> bool:
        pairs = zip(cells, self.columns, self.kinds, strict=False)
        return any(kind == "text" and kind_of(cell) == "text" and cell in column for cell, column, kind in pairs)


def _header_row(rows: list[tuple[int, list[str]]], body: _Body) -> int | None:
    def named(cells: list[str]) -> int:
        return len({cell for cell in cells if cell})

    width, start = len(body.kinds), 0
    for k in range(1, min(len(rows), _PREAMBLE)):
        # Details of an export can look like data, but then a gap parts them from the header.
        if rows[k][0] > rows[k - 1][0] + 1 and body.is_heading(rows[k][1]) and named(rows[k][1]) >= width - 1:
            start = k if not any(body.is_heading(c) and named(c) >= width for _, c in rows[:k]) else start
    above: list[int] = []
    for k in range(start, min(len(rows), _PREAMBLE)):
        cells = rows[k][1]
        full = 2 * sum(map(bool, cells)) + (not cells[0]) > sum(kind != "missing" for kind in body.kinds)
        if full and body.is_numbering(cells) and (k == start or not body.has_data(rows[k - 1][1])):
            return k
        if full and body.has_data(cells) and not body.is_heading(cells) and len(rows) > 1:
            if above or not body.has_words(cells) or not any(body.is_names(c) for _, c in rows[k + 1 : k + 4]):
                break
            continue  # a title with a number in it
        if full and (body.is_heading(cells) or not body.has_data(cells) or "number" not in body.kinds):
            above.append(k)

    def header_score(k: int) -> tuple[int, ...]:
        """A title comes earlier, often before a gap, and a row of group names has fewer names."""
        line, cells = rows[k]
        close = k + 1 < len(rows) and rows[k + 1][0] == line + 1
        return (
            -abs(len(cells) - width),
            not cells[0].startswith("# "),
            close,
            named(cells),
            -k if _looks_like_units(cells) else k,
        )

    return max(above, key=header_score, default=None)


def _looks_like_units(cells: list[str]) -> bool:
    units = [cell for cell in cells if re.fullmatch(_UNIT, cell, re.IGNORECASE)]
    return len(units) > sum(len(cell) > 3 for cell in cells if cell not in units)


def _usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest number of cells in the later rows, and the share of those that have it."""
    later = rows[min(len(rows) // 2, _PREAMBLE) :]
    width, count = max(collections.Counter(map(len, later)).items(), key=lambda item: item[::-1], default=(1, 0))
    return width, count / max(len(later), 1)


def _separator(head: list[str]) -> str:
    def rows(separator: str) -> list[list[str]]:
        return [cells for _, cells in split(head[:200], separator) if not is_filler(cells)]

    # A comma comes after the others, since it may be a decimal mark.
    fits = {}
    for separator in ("\t", ";", "|", WIDE_SPACES, ",", SPACES):
        found = rows(separator)
        width, share = _usual_width(found)
        if separator == WIDE_SPACES and any(re.search(r"\d -?\d|,( |$)", cell) for row in found[-3:] for cell in row):
            continue
        if separator == "," and any(re.fullmatch(r"\d+ +-?\d+", cell) for row in found[-3:] for cell in row):
            continue  # decimal commas between spaces
        fits[separator] = round(share * (width > 1 and (share > 0.5 or separator != SPACES)), 1)
    best = max(fits, key=lambda separator: min(fits[separator], 0.8))
    return best if fits[best] else "\t"
