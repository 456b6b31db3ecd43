"""The text formats of Quick, Draw!, as one record per drawing."""

import csv
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

# The line on which a drawing starts, and its fields by name.
Record = tuple[int, dict[str, Any]]

_HEADER_LINES = 20  # titles and notes may stand above the header
_LONGEST_FIELD = 1 << 26  # raw drawings outgrow the csv module's default of 131,072 characters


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


def csv_records(file: TextIO) -> Iterator[Record]:
    """Kaggle's table, whose "drawing" column holds JSON."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    header, delimiter, titles = _find_header(file)
    names = [_column(title) for title in titles]
    rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    end = header
    try:
        for row in rows:
            line, end = end + 1, header + rows.line_num
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells == titles:  # files that were joined repeat the header
                continue
            if any(cells[len(names) :]) or any(names[len(cells) :]):
                raise ValueError(
                    f"line {line} has {len(cells)} fields, but the header has {len(names)}."
                )
            fields: dict[str, Any] = dict(zip(names, cells, strict=False))
            fields["drawing"] = _parse(fields["drawing"], line, "The drawing is cut or altered.")
            yield line, fields
    except csv.Error as error:
        raise ValueError(f"line {end + 1} is not valid CSV ({error}).") from None
