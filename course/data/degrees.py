"""Whether two columns may be a latitude and a longitude, and the calls that say so."""

import re
from collections.abc import Sequence

import torch

from course.data.headers import LENGTHS, NUMERIC, words
from course.data.numerals import ANGLE, Rows

Label = str | int  # a column's name, or else its position

PLAIN = re.compile(r"[#% ]*[xy]|\d+")  # map tools write X and Y in capitals
MAP_IDS = re.compile(r"(ogc_)?fid|gid|oid_?|object_?id|osm_id", re.I)  # of QGIS, ArcGIS, PostGIS and OpenStreetMap
NORTHING = re.compile(r"y$|yco|lat|nor[dt]|bre[ide]")  # Breite, bredde, breedte
EASTING = re.compile(r"x$|xco|lon|l[aäe]ng|east|[oö]st")  # Länge, lengde, lengte


def map_clues(cells: Rows, labels: Sequence[Label], header: Sequence[str], names: Sequence[str]) -> int:
    """How many of two clues a table shows: its points have names, and it is written as map tools write."""
    if any(words(str(label)) & LENGTHS for label in labels[:2]):
        return 0
    named = not all(NUMERIC.fullmatch(name) for name in names)
    exported = (
        not all(PLAIN.fullmatch(str(label)) for label in labels[:2])
        or any(MAP_IDS.fullmatch(label) for label in header)
        or any(cell.endswith("°") for row in cells.values() for cell in row)
    )
    return named + exported


def look_like_degrees(points: torch.Tensor, clues: int) -> bool:
    """In range for degrees, not merely scattered round the origin, and with two clues. Fractions count as one."""
    smaller, larger = sorted(points.abs().amax(dim=0).tolist())
    in_range = smaller <= 90 and 5 < larger <= 360 and points.min().item() >= -180
    return in_range and clues + bool(points.frac().any()) >= 2


def direction(label: Label) -> str:
    """The axis, "x" or "y", that a name such as POINT_X or Breite suggests, or "" if it suggests none or both."""
    north, east = (any(map(pattern.match, words(str(label)))) for pattern in (NORTHING, EASTING))
    return "" if north == east else "y" if north else "x"


def calls(columns: dict[Label, list[str]]) -> str:
    """How to read these columns, given with their cells, on the Earth or flat. It never guesses the latitude."""
    first, second, *height = columns
    if (direction(first), direction(second)) == ("y", "x"):
        first, second = second, first
    flat = f"columns={dict(zip('xyz', [first, second, *height]))}"
    orders = [
        {"lat": lat, "lon": lon}
        for lat, lon in ((second, first), (first, second))
        if _may_be(columns[lat], "NS", 90) and _may_be(columns[lon], "EW", 360)
    ]
    if not orders:
        return f"To read them as flat coordinates, pass {flat}"
    if len(orders) == 1 or (direction(first), direction(second)) == ("x", "y"):
        on_earth = f"columns={orders[0]}"
    else:
        on_earth = " or ".join(f"columns={order}" for order in orders) + ", whichever has the latitude as 'lat'"
    return f"If they are degrees on the Earth, pass {on_earth}. If they are flat coordinates, pass {flat}"


def _may_be(cells: list[str], letters: str, most: float) -> bool:
    """Whether no cell is too large for this angle, or has the other angle's compass point."""
    for cell in cells:
        if match := ANGLE.fullmatch(cell.replace("−", "-")):
            letter = (match["before"] or match["after"] or "").upper()
            if letter not in letters or abs(float(match["degrees"].replace(",", "."))) > most:
                return False
    return True
