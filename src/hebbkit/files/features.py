"""From a table's columns to numbers: which columns to use, and how each is encoded."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._checks import Array
from .cells import folded, name_key
from .tables import Column, Sheet, listed

MAX_CATEGORIES = 1000
MAX_INPUTS = 50_000
TIME_NAME = r"date|datetime|time ?stamp|datum|日期|時間|时间"
_ID_NAME = r"(.*[ _.-])?(id|uuid|key|no\.?|nr|number|index)|#|row|unnamed: 0|[編编序][號号]"
_REMARK_NAME = r"(comment|note|remark|description)s?|[備备][註注]"
_BATCH_CELLS = 2**21


@dataclasses.dataclass
class Feature:
    """A column as a model knows it. Numbers become (x − centre)/scale; each category gets a column of 0 and 1."""

    name: str
    place: int  # in the table that was fitted, from 0
    categories: list[str] | None = None
    mean: float | None = None  # stands in for a missing number
    centre: float = 0.0
    scale: float = 1.0

    @property
    def width(self) -> int:
        return 1 if self.categories is None else len(self.categories)

    def codes(self, cells: Array) -> Array:
        """Each cell's category; −1 where it is missing, and −2 where it is new."""
        known = {label_key(label): code for code, label in enumerate(self.categories or ())}
        seen = {cell: -1 if cell is None else known.get(label_key(cell), -2) for cell in set(cells.tolist())}
        return np.fromiter(map(seen.__getitem__, cells.tolist()), int, len(cells))


def label_key(label: str) -> str:
    """Case does not part two words, but it does part short codes such as a and A, or Aa and aa."""
    return folded(label) if len(label) > 2 or label.lower() in ("no", "ok") else label


def categories_of(sheet: Sheet, column: Column) -> list[str] | None:
    """Each in its commonest spelling, sorted; None if there are too many."""
    found = sheet.query(
        f"SELECT {column.key}, count(*) AS n FROM cells WHERE {column.key} IS NOT NULL "
        f"GROUP BY 1 ORDER BY n DESC, 1 LIMIT {2 * MAX_CATEGORIES}"
    )
    spellings: dict[str, str] = {}
    for label, _ in found:
        usual = spellings.setdefault(label_key(label), label)
        if usual != label and len(sheet.notes) < 10:
            sheet.notes.append(f"In column {column.name}, read {label!r} as {usual!r}.")
    return sorted(spellings.values()) if len(spellings) <= MAX_CATEGORIES and len(found) < 2 * MAX_CATEGORIES else None


def choose_features(
    sheet: Sheet, target: Column | None, ignore: Sequence[str] = (), standardize: bool = False, optional: bool = False
) -> tuple[list[Feature], dict[str, str]]:
    """The columns to learn from, and why each other one is left out."""
    ignored = {sheet.column(name) for name in ignore}
    candidates = [column for column in sheet.columns if column != target]
    summaries = sheet.summaries([column for column in candidates if column.kind == "number"])
    features, left_out, used = [], {}, []
    for column in candidates:
        feature, reason = Feature(column.name, column.place), None
        if column in ignored:
            reason = "as asked"
        elif column.kind == "date" or re.fullmatch(TIME_NAME, folded(column.name)):
            reason = "dates"
        elif column.kind == "number":
            summary = summaries[column.key]
            reason = _why_not_numbers(sheet, column, summary, alone=len(candidates) == 1)
            feature.mean = summary["mean"]
            if standardize and not reason:
                feature.centre, feature.scale = summary["mean"], summary["spread"] or 1.0
        else:
            reason = _why_not_text(sheet, column)
            feature.categories = None if reason else categories_of(sheet, column)
            count = len(feature.categories or ())
            reason = reason or (f"over {MAX_CATEGORIES:,} categories" if not count else "constant" * (count == 1))
        if reason:
            left_out[column.name] = reason
        else:
            features.append(feature)
            used.append(column)
    sheet.check(used)
    if not features and not optional:
        reasons = listed([f"{name} ({reason})" for name, reason in left_out.items()]) or "it has no other"
        raise ValueError(f"{sheet.path} has no column to learn from: {reasons}.")
    if (width := sum(feature.width for feature in features)) > MAX_INPUTS:
        raise ValueError(f"The categories make {width:,} inputs; the limit is {MAX_INPUTS:,}. Use --ignore.")
    return features, left_out


def matching_columns(sheet: Sheet, features: Sequence[Feature], width: int, target: int | None) -> list[Column]:
    """The columns of a new table that hold a model's features. `width` and `target` are the fitted table's."""
    numbered = all(feature.name == str(feature.place + 1) for feature in features)
    if sheet.has_header and not numbered:
        names = {name_key(column.name) for column in sheet.columns}
        missing = [feature.name for feature in features if name_key(feature.name) not in names]
        if missing:
            raise ValueError(f"{sheet.path} lacks the column{'s' * (len(missing) > 1)} {listed(missing)}.")
        columns = [sheet.column(feature.name) for feature in features]
    elif len(sheet.columns) in (width, width - (target is not None)):
        gap = width if len(sheet.columns) == width or target is None else target
        columns = [sheet.columns[feature.place - (feature.place > gap)] for feature in features]
    elif len(sheet.columns) == len(features):
        columns = list(sheet.columns)
    else:
        raise ValueError(f"Columns go by number here, and {sheet.path} has {len(sheet.columns)}, not {width}.")
    if not (sheet.has_header or numbered):
        taken = listed([f"{column.name} as {feature.name}" for feature, column in zip(features, columns, strict=True)])
        sheet.notes.append(f"There is no header, so columns were taken by place: {taken}.")
    kinds = ("number" if feature.categories is None else "text" for feature in features)
    sheet.retype(dict(zip(columns, kinds, strict=True)))
    columns = [sheet.columns[column.place] for column in columns]
    sheet.check(columns)
    return columns


@dataclasses.dataclass
class EncodedRows:
    X: Array
    gaps: Array  # for each row, how many features were missing
    unseen_categories: int  # cells with a category that the model has not met
    others: list[Array]


def encoded_batches(
    sheet: Sheet, features: Sequence[Feature], columns: Sequence[Column], others: Sequence[Column] = ()
) -> Iterator[EncodedRows]:
    """The table as numbers, some rows at a time. A missing number is its column's mean."""
    width = sum(feature.width for feature in features)
    size = max(256, _BATCH_CELLS // (width + 8 * sum(feature.categories is not None for feature in features)))
    for first in range(0, sheet.rows, size):
        cells = sheet.read([column.key for column in (*columns, *others)], range(first, first + size))
        X, at = np.zeros((width, len(cells[0]))), 0
        batch = EncodedRows(X.T, np.zeros(len(cells[0]), int), 0, cells[len(columns) :])
        for feature, column, values in zip(features, columns, cells, strict=False):
            if feature.categories is None:
                missing = np.isnan(values)
                if feature.mean is None and missing.any():
                    raise ValueError(f"{sheet.place(column, first + int(missing.argmax()))}: the value is missing.")
                X[at] = (np.where(missing, feature.mean or 0, values) - feature.centre) / feature.scale
            else:
                codes = feature.codes(values)
                X[at + codes[codes >= 0], np.flatnonzero(codes >= 0)] = 1
                missing, batch.unseen_categories = codes == -1, batch.unseen_categories + int((codes == -2).sum())
            batch.gaps += missing
            at += feature.width
        yield batch


def _why_not_numbers(sheet: Sheet, column: Column, summary: dict[str, Any], alone: bool) -> str | None:
    count, low, high = summary["count"], summary["low"], summary["high"]
    if not count or low == high:
        return "constant" if count else "empty"
    named = re.fullmatch(_ID_NAME, folded(column.name)) or re.search(r"[a-z](ID|Id)$", column.name)
    counts_rows = high - low + 1 == count == sheet.rows
    unnamed = sheet.has_header and column.name == "1"
    if alone or not (named or (counts_rows and (count >= 50 or unnamed))):
        return None
    key = column.key
    ((distinct, whole, ordered),) = sheet.query(
        f"SELECT count(DISTINCT {key}), bool_and({key} = round({key})), bool_and({key} - rowid = {low!r}) "
        "FROM cells WHERE rowid < 100000"
    )
    many = distinct == min(count, 100_000) or (distinct > 20 and 4 * distinct > min(count, 100_000))
    return "an identifier" if whole and many and (named or ordered) else None


def _why_not_text(sheet: Sheet, column: Column) -> str | None:
    key = column.key
    ((count, distinct, words),) = sheet.query(
        f"SELECT count({key}), count(DISTINCT {key}), avg(len(string_split({key}, ' '))) "
        f"FROM (SELECT {key} FROM cells WHERE {key} IS NOT NULL LIMIT 100000)"
    )
    if not count:
        return "empty"
    if re.fullmatch(_REMARK_NAME, folded(column.name)) or (words >= 4 and distinct > 10 and 10 * distinct > count):
        return "free text"
    return "an identifier" if (distinct > 20 and 2 * distinct > count) or distinct == count > 5 else None
