"""The text formats of Quick, Draw!, as one record per drawing."""

import csv
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

# The line on which a drawing starts, and its fields by name. The drawing is its strokes, or as
# bytes their JSON, which `Vertices` reads several times faster than the json module if it is plain.
Record = tuple[int, dict[str, Any]]

_HEADER_LINES = 20  # titles and notes may stand above the header


def parse(text: str | bytes, line: int, advice: str) -> Any:
    """JSON, or an error that names the line."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg}, at character {error.pos + 1}"
    except RecursionError:
        cause = "nested too deeply"
    raise ValueError(f"line {line} is not valid JSON ({cause}). {advice}")


def _around_drawing(text: str) -> tuple[str, str, str]:
    """A line in three parts, of which the second looks like a drawing or is empty."""
    start = text.find("[[[")
    end = text.find("]]]", start) + 3
    return (text[:start], text[start:end], text[end:]) if 0 <= start < end - 3 else (text, "", "")


def _object(text: str, line: int) -> Any:
    before, drawing, after = _around_drawing(text)
    if drawing:
        try:
            fields = json.loads(f'{before}"\\u0000"{after}')
            if fields["drawing"] == "\0":
                fields["drawing"] = drawing.encode()
                return fields
        except (ValueError, LookupError, TypeError, RecursionError):
            pass  # the whole line decides
    return parse(text, line, "ndjson has one whole object on each line, and no more.")


def ndjson_records(file: TextIO) -> Iterator[Record]:
    """One JSON object on each line."""
    for line, text in enumerate(file, 1):
        if text.isspace():
            continue
        fields = _object(text, line)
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
    for before, drawing, after in map(_around_drawing, file):
        key = f"\0{len(held)}" if drawing else ""
        held[key] = drawing
        yield before + key + after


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
            fields["drawing"] = fields["drawing"].encode() or []
            yield line, fields
    except csv.Error as error:
        raise ValueError(f"line {end + 1} is not valid CSV ({error}).") from None
