"""From folders, patterns and lists to the image files that they mean."""

import errno
import glob
import os
import re
from collections.abc import Iterable

from fastclust.images._read import ARRAY_SUFFIXES, PICTURE_SUFFIXES

Source = str | os.PathLike[str]
_digits = re.compile(r"(\d+)").split


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts d2 before d10, whatever the case."""
    parts: list = _digits(name.casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts, name


def _images_among(files: list[str]) -> list[str]:
    # A table beside pictures describes them; it is not one of them.
    for suffixes in (PICTURE_SUFFIXES, ARRAY_SUFFIXES):
        if found := [file for file in files if file.lower().endswith(suffixes)]:
            return found
    return []


def _files_in(folder: str) -> list[str]:
    """The visible files of a folder, and of its subfolders if it has no picture of its own."""
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not entry.name.startswith(".")]
    files = [entry.name for entry in entries if not entry.is_dir()]
    if not any(file.lower().endswith(PICTURE_SUFFIXES) for file in files):
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                files += [os.path.join(entry.name, file) for file in _files_in(entry.path)]
    return files


def find_images(sources: Source | Iterable[Source]) -> tuple[list[str], list[str]]:
    """The paths of the images, and of the other visible files that were found with them."""
    paths: list[str] = []
    skipped: list[str] = []
    for given in [sources] if isinstance(sources, str | os.PathLike) else sources:
        source = os.fspath(given)
        if os.path.isdir(source):
            prefix, files = os.path.join(source, ""), _files_in(source)
        elif os.path.exists(source):
            paths.append(source)
            continue
        elif glob.escape(source) != source:
            prefix, files = "", list(filter(os.path.isfile, glob.glob(source, recursive=True)))
        else:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), source)
        images = _images_among(files)
        if not images:
            raise ValueError(f"{source}: found no image files")
        paths += [prefix + file for file in sorted(images, key=natural_key)]
        skipped += [prefix + file for file in sorted(set(files).difference(images))]
    if not paths:
        raise ValueError("sources is empty.")
    return paths, skipped


def short_names(paths: list[str]) -> list[str]:
    """The paths from the deepest folder that holds them all, with forward slashes."""
    parts = [path.replace(os.sep, "/").rpartition("/") for path in paths]
    folders = {folder: os.path.abspath(folder) for folder in {a + b for a, b, _ in parts}}
    try:
        root = os.path.commonpath(list(folders.values()))
    except ValueError:  # on several drives
        return paths
    prefixes = {
        folder: "" if full == root else os.path.relpath(full, root).replace(os.sep, "/") + "/"
        for folder, full in folders.items()
    }
    return [prefixes[folder + slash] + name for folder, slash, name in parts]
