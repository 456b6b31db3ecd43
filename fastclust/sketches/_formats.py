"""The text formats of Quick, Draw!, as one record per drawing."""

import csv
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

# The line on which a drawing starts, and its fields by name.
Record = tuple[int, dict[str, Any]]

_HEADER_LINES = 20  # titles and notes may stand above the header


def _parse(text: str, line: int, advice: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg}, at character {error.pos + 1}"
    except RecursionError:
        cause = "nested too deeply"
    raise ValueError(f"line {line} is not valid JSON ({cause}). {advice}")


def ndjson_records(file: TextIO) -> Iterator[Record]:
    """One JSON object on each line."""
    for line, text in enumerate(file, 1):
        if text.isspace():
            continue
        fields = _parse(text, line, "ndjson has one whole object on each line, and no more.")
        if not isinstance(fields, dict) or "drawing" not in fields:
            raise ValueError(f'line {line} is not an object with a "drawing" field.')
        yield line, fields


def _column(title: str) -> str:
    return "_".join(title.lower().split())


def _find_header(file: TextIO) -> tuple[int, str, list[str]]:
    for line, text in enumerate(islice(file, _HEADER_LINES), 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
            if "drawing" in map(_column, cells):
                return line, delimiter, [cell.strip() for cell in cells]
    raise ValueError('it has no header line with a "drawing" column.')


def _without_drawings(file: TextIO, held: dict[str, str]) -> Iterator[str]:
    """The lines, with a key of `held` in place of each drawing.

    Raw drawings outgrow the csv module's limit on a cell, which is one for the whole process.
    """
    for text in file:
        start = text.find("[[[")
        end = text.find("]]]", start) + 3
        if 0 <= start < end - 3:
            key = f"\0{len(held)}"
            held[key], text = text[start:end], text[:start] + key + text[end:]
        yield text


def csv_records(file: TextIO) -> Iterator[Record]:
    """Kaggle's table, whose "drawing" column holds JSON."""
    header, delimiter, titles = _find_header(file)
    names = [_column(title) for title in titles]
    held: dict[str, str] = {}
    rows = csv.reader(_without_drawings(file, held), delimiter=delimiter, skipinitialspace=True)
    end = header
    try:
        for row in rows:
            line, end = end + 1, header + rows.line_num
            cells = [held.pop(cell, cell) for cell in map(str.strip, row)]
            held.clear()
            if not any(cells) or cells == titles:  # files that were joined repeat the header
                continue
            if any(cells[len(names) :]) or any(names[len(cells) :]):
                raise ValueError(
                    f"line {line} has {len(cells)} fields, but the header has {len(names)}."
                )
            fields: dict[str, Any] = dict(zip(names, cells, strict=False))
            drawing = fields["drawing"] or "[]"
            fields["drawing"] = _parse(drawing, line, "The drawing is cut or altered.")
            yield line, fields
    except csv.Error as error:
        raise ValueError(f"line {end + 1} is not valid CSV ({error}).") from None
