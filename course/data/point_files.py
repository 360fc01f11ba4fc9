"""Read points from a file of your own: a table, GeoJSON or a TSPLIB instance."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

import torch

from course.data import geojson, tables, tsplib
from course.data.degrees import calls, look_like_degrees
from course.data.earth import on_earth
from course.data.headers import Columns, words
from course.data.numerals import angles, numbers
from course.data.places import Places

MAX_BYTES = 20_000_000
MAX_LINES = 200_000
FENCE = re.compile(r"\A(\s*)```\w*|^```(?=\s*\Z)", re.MULTILINE)  # Markdown's, round text that was copied from a page


def read_points(
    path: str | os.PathLike[str], columns: Columns | None = None, *, points_only: bool = False
) -> torch.Tensor:
    """Return the points of a table, a GeoJSON or a TSPLIB file as a float64 tensor of shape (n, 2) or (n, 3).

    A table's columns are found by name: x, y[, z], or latitude and longitude, which come back as 3-D kilometres on
    the Earth's sphere. `columns` chooses others: ("east", "north"), {"lat": "Breite", "lon": "Länge"} or, in a table
    with no header, positions such as (1, 2). Anything missing or ambiguous is a ValueError that says where.

    A file that holds more than points is refused: TSPLIB with a distance of its own, or GeoJSON with lines or polygons.
    `points_only=True` takes its points and leaves the rest.
    """
    return read_places(path, columns, points_only=points_only).points


def read_places(path: str | os.PathLike[str], columns: Columns | None = None, *, points_only: bool = False) -> Places:
    """Like `read_points`, but keep the points' names, and whether they lie on the Earth."""
    file = Path(path).expanduser()
    try:
        text = FENCE.sub(r"\1", _text(file))
        if text.lstrip().startswith(("<?xml", "<kml", "<gpx")):
            raise ValueError("this is XML, such as KML or GPX: export it as GeoJSON or CSV")
        reader = _geojson if geojson.SIGNATURE.match(text) else _tsplib if tsplib.SIGNATURE.search(text) else None
        if reader and columns is not None:
            raise ValueError("a GeoJSON or TSPLIB file has no columns to choose from: leave `columns` out")
        return reader(text, points_only) if reader else _table(text, columns)
    except ValueError as error:
        raise ValueError(f"{file.name or file}: {error}") from None


def _text(file: Path) -> str:
    try:
        if not file.is_file():
            raise ValueError(f"there is no file at {file.absolute()}")
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"the file is over the limit of {MAX_BYTES // 10**6} MB")
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError('this is not UTF-8 text: in your spreadsheet, use Save As and choose "CSV UTF-8"') from None
    except OSError as error:
        raise ValueError(f"the file cannot be opened: {error.strerror}") from None
    if text.count("\n", 0, -1) >= MAX_LINES:
        raise ValueError(f"the file is over the limit of {MAX_LINES:,} lines")
    return text


def _table(text: str, columns: Columns | None) -> Places:
    table = tables.read(text, columns)
    if table.degrees:
        degrees = angles(table.cells, tuple(words(str(label)) for label in table.labels))
        return _on_globe(degrees, table.names, [f"row {row}" for row in table.cells])
    points = numbers(table.cells, usual_decimal="," if table.separator == ";" else ".")
    if not isinstance(columns, Mapping) and look_like_degrees(points[:, :2], table.map_clues):
        first, second = table.labels[:2]
        values = {label: list(map(str, column)) for label, column in zip(table.labels, points.T.tolist())}
        raise ValueError(f"the columns {first!r} and {second!r} are ambiguous: they look like degrees. {calls(values)}")
    return Places(points, table.names, on_globe=False)


def _geojson(text: str, points_only: bool) -> Places:
    degrees, names = geojson.read(text, points_only)
    return _on_globe(torch.tensor(degrees, dtype=torch.float64), names, [f"point {i + 1}" for i in range(len(names))])


def _tsplib(text: str, points_only: bool) -> Places:
    rows, kind = tsplib.coordinate_cells(text, points_only)
    lines = text.split("\n")
    nodes = [lines[row - 1].split()[0] for row in rows]
    if kind not in tsplib.ON_EARTH:
        return Places(numbers(rows, usual_decimal="."), nodes, on_globe=False)
    if any(len(cells) != 2 for cells in rows.values()):
        raise ValueError(f"{kind} takes a latitude and a longitude, but the nodes have three coordinates")
    degrees = angles(rows)
    if kind == "GEO":  # 38.24 is 38 degrees and 24 minutes
        degrees = degrees.trunc() + degrees.frac() * 100 / 60
    return _on_globe(degrees, nodes, [f"row {row}" for row in rows])


def _on_globe(degrees: torch.Tensor, names: list[str], where: list[str]) -> Places:
    for at, (latitude, longitude) in zip(where, degrees.tolist(), strict=True):
        cause = "it may be in metres, or have lost its decimal mark"
        if not abs(latitude) <= 90:
            if -180 <= latitude <= 360 and (degrees[:, 1].abs() <= 90).all():
                cause = "is it swapped with longitude?"
            raise ValueError(f"{at}: latitude {latitude} is outside -90 to 90: {cause}")
        if not -180 <= longitude <= 360:
            raise ValueError(f"{at}: longitude {longitude} is outside -180 to 360: {cause}")
    return Places(on_earth(degrees[:, 0], degrees[:, 1]), names, on_globe=True)
