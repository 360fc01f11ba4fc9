"""What the names of a table's columns mean."""

import re
from collections.abc import Mapping, Sequence

Columns = Sequence[str | int] | Mapping[str, str | int]
Wanted = dict[str, str | int]  # for each axis, its column's name or position

AXES = ({"x", "y"}, {"x", "y", "z"}, {"lat", "lon"})
ALIASES = {"latitude": "lat", "lng": "lon", "long": "lon", "longitude": "lon"}
# Words that may stand beside an axis's name: Latitude (deg N), decimalLatitude, x [km].
ANGLES = {"decimal", "dec", "degrees", "degree", "deg", "dd", "dms", "gps", "wgs", "in"}
COMPASS = {"n", "s", "e", "w", "north", "south", "east", "west"}
LENGTHS = {"mm", "cm", "m", "km", "ft", "mi", "px", "metres", "meters", "feet", "miles"}
NAMES = ("name", "title", "label", "place", "city", "town")
NUMERIC = re.compile(r"\s*[-+−]?[.,]?\d[-+\d.,eE'’°\xa0\u202f]*\s*")


def words(name: str) -> set[str]:
    """The words of a column's name, in lower case: start_lat and startLat have the same two."""
    return {_axis(word) for word in re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name))}


def _axis(name: str) -> str:
    name = name.strip().lstrip("#% ").casefold()
    return ALIASES.get(name, name)


def _axis_with_unit(name: str) -> str:
    rest = words(name) - ANGLES
    for axis in rest & {"lat", "lon", "x", "y", "z"}:
        if rest - {axis} <= (COMPASS if axis in ("lat", "lon") else LENGTHS) and not re.search(
            r"(?i)[a-rt-z]_?\d", name
        ):
            return axis
    return ""


def wanted_columns(columns: Columns | None) -> Wanted:
    """Spell out the `columns` argument."""
    if columns is None:
        return {}
    names = list(columns.values() if isinstance(columns, Mapping) else columns)
    if isinstance(columns, str | bytes | set) or any(type(n) is not int and not isinstance(n, str) for n in names):
        raise TypeError(f"columns must list names or positions, such as ('east', 'north'), not {columns!r}")
    axes = ["x", "y", "z"]
    if isinstance(columns, Mapping):
        axes = [_axis(str(axis)) for axis in columns]
    else:  # names such as start_lat and startLng say what they hold
        hinted = [axis for name in names for axis in words(str(name)) & {"lat", "lon"}]
        axes = hinted if sorted(hinted) == ["lat", "lon"] else axes
    wanted = dict(zip(axes, names, strict=False))
    if set(wanted) not in AXES or len(wanted) != len(names) or len({str(n).casefold() for n in names}) < len(names):
        raise ValueError(f"columns must give different columns for x, y[, z] or for lat, lon, not {columns!r}")
    if not all(isinstance(n, str) for n in names) and not all(isinstance(n, int) and n >= 0 for n in names):
        raise ValueError(f"columns must be all names or all positions counted from 0, not {columns!r}")
    return wanted


def named_columns(row: int, cells: list[str], wanted: Wanted) -> dict[str, int]:
    """Return each axis's column if this row is the header."""
    cells = [cell.strip() for cell in cells]
    if wanted:
        axis_of = {name.strip().casefold(): axis for axis, name in wanted.items() if isinstance(name, str)}
        axes = [axis_of.get(cell.casefold()) or axis_of.get(cell.lstrip("#% ").casefold(), "") for cell in cells]
        return _complete(row, cells, axes, [set(wanted)])
    if found := _complete(row, cells, [_axis(cell) for cell in cells], AXES):
        heights = [i for i, cell in enumerate(cells) if _axis_with_unit(cell) == "z"]  # x, y, z (m)
        return {"z": heights[0]} | found if "x" in found and len(heights) == 1 else found
    found = _complete(row, cells, [_axis_with_unit(cell) for cell in cells], AXES)
    if len(units := {unit for i in found.values() for unit in words(cells[i]) & LENGTHS}) > 1:
        raise ValueError(f"the columns in row {row} are in different units, {' and '.join(sorted(units))}: use one")
    return found


def _complete(row: int, cells: list[str], axes: list[str], groups: Sequence[set[str]]) -> dict[str, int]:
    complete = [group for group in groups if group <= set(axes)]
    matches = [(axis, i) for i, axis in enumerate(axes) if any(axis in group for group in complete)]
    if matches and (len(matches) > len(dict(matches)) or set(dict(matches)) not in AXES):
        names = ", ".join(repr(cells[i]) for _, i in matches)
        raise ValueError(f"the columns {names} in row {row} are ambiguous: choose with columns=(...), or rename some")
    return dict(matches)


def choose_names(columns: list[tuple[str, list[str]]], n: int) -> list[str]:
    """Name n points from the (label, cells) of their other columns. A point with no name gets its position."""

    def merit(column: tuple[str, list[str]]) -> tuple[int, ...]:
        label, cells = column
        text = {cell for cell in cells if cell and not NUMERIC.fullmatch(cell)}
        said = words(label)
        return said == {"name"}, bool(said.intersection(NAMES)), len(text), "id" in said

    best = max((column for column in columns if any(column[1])), key=merit, default=("", []))
    cells = best[1] if any(merit(best)) else [""] * n
    return [" ".join(cell.split()) or str(i) for i, cell in enumerate(cells)]
