"""Files of drawings, as one collection."""

import os
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from fastclust._checks import as_count
from fastclust._ext.runtime import report
from fastclust.sketches._collection import GRID, Sketches
from fastclust.sketches._formats import Record, csv_records, ndjson_records
from fastclust.sketches._geometry import normalize

Source = str | os.PathLike[str]

_TEXT_FORMATS = {
    ".ndjson": ndjson_records,
    ".jsonl": ndjson_records,
    ".json": ndjson_records,
    ".csv": csv_records,
    ".tsv": csv_records,
}
_BATCH = 4096  # drawings held as float64 before they are narrowed


def _on_grid(sketches: Sketches, raw: Any = False) -> Sketches:
    """Normalize the drawings that are `raw` or off the grid, and leave the others alone."""
    xy = sketches.xy
    stray = np.flatnonzero((xy < 0) | (xy > GRID - 1) | (xy != np.rint(xy))) // 2
    unfit = np.zeros(len(sketches), bool) | raw
    unfit[np.searchsorted(sketches.offsets, stray, "right") - 1] = True
    if unfit.any():
        xy = np.where(np.repeat(unfit, sketches.lengths)[:, None], normalize(sketches).xy, xy)
    return replace(sketches, xy=xy.astype(np.int16))


def _text(value: Any, default: object) -> str:
    """Stray spaces must not split one word into two classes."""
    return " ".join(str("" if value is None else value).split()) or str(default)


def _collect(records: Iterable[Record], word: str) -> Sketches:
    # Each record is dropped at once: millions of live lists would keep the collector busy.
    xs, ys = array("d"), array("d")
    ends, stroke_ends, raw, words, ids, lines = [0], [0], [], [], [], []
    for line, fields in records:
        try:
            for x, y, *times in fields["drawing"]:
                xs.fromlist(x)
                ys.fromlist(y)
                if len(x) != len(y) or len(times) > 1:
                    raise ValueError
                stroke_ends.append(len(xs))
        except (TypeError, ValueError, OverflowError):
            raise ValueError(
                f"line {line}: a drawing must be a list of strokes [[x, ...], [y, ...]], "
                "each with as many numbers for x as for y."
            ) from None
        if len(xs) == ends[-1]:
            raise ValueError(f"line {line}: the drawing has no points.")
        ends.append(len(xs))
        raw.append(bool(times))
        words.append(_text(fields.get("word"), word))
        ids.append(_text(fields.get("key_id"), line))
        lines.append(line)
    xy = np.column_stack([xs, ys])
    finite = np.isfinite(xy)
    if not finite.all():
        line = lines[np.searchsorted(ends, finite.argmin() // 2, "right") - 1]
        raise ValueError(f"line {line}: a coordinate is not finite.")
    sketches = Sketches.from_points(xy, ends, stroke_ends, words=words, ids=ids)
    return _on_grid(sketches, np.array(raw, bool))


def _recognized(record: Record) -> bool:
    line, fields = record
    mark = str(fields.get("recognized")).lower()
    if mark not in ("true", "false", "1", "0"):
        raise ValueError(f'line {line} has no "recognized" field that is true or false.')
    return mark in ("true", "1")


def _read_text(path: Path, limit: int | None, only_recognized: bool) -> Iterator[Sketches]:
    with path.open("rb") as data, TextIOWrapper(data, "utf-8-sig") as file:
        records = _TEXT_FORMATS[path.suffix.lower()](file)
        wanted = islice(filter(_recognized, records) if only_recognized else records, limit)
        while batch := _collect(islice(wanted, _BATCH), path.stem):
            yield batch
            if len(batch) == _BATCH and file.seekable():
                report("reading sketches", data.tell(), path.stat().st_size)


def _read_points(path: Path, limit: int | None, only_recognized: bool) -> Iterator[Sketches]:
    if only_recognized:
        raise ValueError("an .npz file does not say which drawings were recognized.")
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as arrays:
                if not {"xy", "offsets"} <= set(arrays):
                    raise ValueError(f"it must hold xy and offsets, but it holds {list(arrays)}.")
                points = arrays["xy"], arrays["offsets"], arrays.get("stroke_offsets")
        except ValueError:
            raise
        except Exception as error:  # Damaged archives and array headers raise many types.
            raise ValueError(f"it is not a readable .npz file ({error}).") from None
    sketches = Sketches.from_points(*points, words=path.stem)
    if len(sketches):
        yield _on_grid(sketches if limit is None else sketches[:limit])


def _read_file(path: Path, limit: int | None, only_recognized: bool) -> list[Sketches]:
    suffix = path.suffix.lower()
    if path.is_dir():
        raise ValueError(f"{path}: it is a folder. Name the files in it.")
    if suffix != ".npz" and suffix not in _TEXT_FORMATS:
        known = ", ".join(_TEXT_FORMATS)
        raise ValueError(f"{path}: a file of sketches must end in {known} or .npz.")
    reader = _read_points if suffix == ".npz" else _read_text
    try:
        parts = list(reader(path, limit, only_recognized))
    except UnicodeDecodeError:
        raise ValueError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if not parts:
        raise ValueError(f"{path}: it holds no {'recognized ' * only_recognized}drawings.")
    return parts


def read(
    sources: Source | Iterable[Source], *, limit: int | None = None, only_recognized: bool = False
) -> Sketches:
    """Read the drawings of one file or several.

    Parameters
    ----------
    sources : path or sequence of paths
        Quick, Draw!'s ``.ndjson``, Kaggle's ``.csv``, or ``.npz`` with the arrays that
        `Sketches.from_points` takes.
    limit : int, optional
        Stop after this many drawings of each file.
    only_recognized : bool
        Leave out the drawings that the game did not recognize.

    Returns
    -------
    Sketches
        With int16 coordinates from 0 to 255. A raw drawing (one with times, fractions or points
        off that grid) is fitted to it, as by `normalize`. Where the file gives no ``word``, it is
        the file's stem; where it gives no ``key_id``, the id is the line number.

    Raises
    ------
    ValueError
        If a file is malformed. The message names the file, the line and the cause.
    """
    if limit is not None:
        limit = as_count(limit, "limit")
    paths = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if not paths:
        raise ValueError("sources names no files.")
    return Sketches.concatenate(
        part for path in paths for part in _read_file(Path(path), limit, bool(only_recognized))
    )
