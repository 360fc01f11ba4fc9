"""Find the coordinate columns of a table, as spreadsheets, pandas and NumPy save them."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from course.data.degrees import Label, calls, direction, map_clues
from course.data.headers import NUMERIC, Columns, Wanted, choose_names, named_columns, wanted_columns
from course.data.numerals import ANGLE, Rows

SEPARATORS = "\t;|, "  # rarest within a cell first
HEADER_WITHIN = 50
SUMMARY = re.compile(r"((grand )?totals?|sum|average|mean):?", re.I)
COMMENT = re.compile(r"[#%]+( |$)")  # with its space, so that #N/A and a place called #1 are not comments


class Table(NamedTuple):
    cells: Rows  # the coordinates, unparsed
    labels: list[Label]
    names: list[str]
    degrees: bool  # the header, or `columns`, says so
    map_clues: int
    separator: str


def read(text: str, columns: Columns | None) -> Table:
    """Find the header, the coordinates and the names, and refuse any row that would be misread."""
    wanted = wanted_columns(columns)
    text = _uncomment(text, wanted)
    separator, header, found = _layout(text, wanted)
    raw = dict(_rows(text, separator, strict=True))
    rows = {row: [cell.strip() for cell in cells] for row, cells in raw.items()}
    for row, cells in raw.items():
        if row > header and COMMENT.match(cells[0]) and (len(cells) == 1 or separator == " "):
            del rows[row]
    if not rows:
        raise ValueError("the file holds no points")
    first = header or min(rows)
    if separator == " " and _blank_corner(text, rows, first):
        rows[first].insert(0, "")
        found = found and named_columns(first, rows[first], wanted)
    if not found:
        header, index = _numbered_header(rows, wanted)
        found = _bare_columns({row: cells for row, cells in rows.items() if row > header}, wanted, index)
    indices = [found[axis] for axis in sorted(found)]
    width = max(i for i, cell in enumerate(rows[first], 1) if cell)

    def pick(cells: list[str]) -> list[str]:
        return [cells[i] if i < len(cells) else "" for i in indices]

    def is_point(cells: list[str]) -> bool:
        return all(NUMERIC.fullmatch(cell) for cell in pick(cells))

    for row, cells in rows.items():
        if row < header and is_point(cells):
            raise ValueError(f"row {row} looks like a point, but is above the header in row {header}")
        if sum(is_point(line.split(separator)) for line in separator.join(raw[row]).split("\n")) > 1:
            raise ValueError(f"row {row} has a stray quotation mark that swallows the next row")
        too_long = len(cells) > len(rows[first]) and any(cells[width:])
        if row > first and (too_long or (separator == " " and not any(cells[width - 1 :]))):
            raise ValueError(
                f"row {row} has {len(cells)} cells where row {first} has {len(rows[first])}: "
                f"fill any gap, and put quotation marks round a value that contains {separator!r}"
            )
    last = max(rows)
    if last == header:
        raise ValueError(f"there are no points below the header in row {header}")
    if SUMMARY.fullmatch(next(cell for cell in rows[last] if cell)):
        raise ValueError(f"row {last} looks like a total or an average: delete it, or rename it if it is a point")
    body = {row: cells for row, cells in rows.items() if row > header}
    labels = dict(enumerate(rows.get(header, [])))
    others = [i for i in range(width) if i not in indices]
    names = choose_names(
        [(labels.get(i, ""), ["".join(c[i : i + 1]) for c in body.values()]) for i in others], len(body)
    )
    coordinates = {row: pick(cells) for row, cells in body.items()}
    chosen = [labels.get(i, i) for i in indices]
    clues = map_clues(coordinates, chosen, rows.get(header, []), names)
    return Table(coordinates, chosen, names, "lat" in found, clues, separator)


def _rows(text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    row = 0
    try:
        for row, cells in enumerate(reader, 1):
            if "".join(cells).strip():
                yield row, cells
    except csv.Error as error:
        raise ValueError(f"row {row + 1} cannot be split into cells ({error}): check its quotation marks") from None


def _layout(text: str, wanted: Wanted) -> tuple[str, int, dict[str, int]]:
    """Return the separator, the header's row and each axis's column. Without a header these are 0 and {}."""
    for separator in SEPARATORS:
        head: Rows = {}
        with suppress(ValueError):  # a wrong separator can garble the quoting; the full read reports real faults
            head.update(islice(_rows(text, separator, strict=False), HEADER_WITHIN))
        for row, cells in head.items():
            if found := named_columns(row, cells, wanted):
                return separator, row, found
    return _usual_separator(text.split("\n")), 0, {}


def _usual_separator(lines: list[str]) -> str:
    lines = [line for line in lines if line.strip() and not COMMENT.match(line)][:HEADER_WITHIN]
    return max(SEPARATORS, key=lambda s: 2 * sum(s in line for line in lines) > len(lines))


def _uncomment(text: str, wanted: Wanted) -> str:
    """Blank the comments that numpy.savetxt puts above its numbers, but make a header of one that names columns."""
    lines = text.split("\n")
    start = next((i for i, line in enumerate(lines) if line.strip() and line[0] not in "#%"), 0)
    separator = _usual_separator(lines[start:])
    cells = lines[start].split(separator.strip(" ") or None)
    if sum(bool(NUMERIC.fullmatch(cell)) for cell in cells) < 2:
        return text
    for i, line in enumerate(lines[:start]):
        own = line.split(separator)
        if any(map(NUMERIC.fullmatch, own)) and not COMMENT.match(line):
            break  # a row of the table after all
        if separator != " " and named_columns(i + 1, own, wanted):
            continue
        names = re.findall(r"[^\s,;|]+(?: [(\[].*?[)\]])?", line.lstrip("#% "))
        if len(names) > len(cells) or not named_columns(i + 1, names, wanted):
            lines[i] = ""
        elif separator != " " or len(names) + 1 != len(cells) or not cells[0].isdecimal():  # or # names a column
            lines[i] = separator.join(f'"{name}"' for name in names)
    return "\n".join(lines)


def _blank_corner(text: str, rows: Rows, first: int) -> bool:
    """Whether a table separated by spaces has pandas' index, which has only spaces above it."""
    indented = [line.startswith(" ") for line in text.split("\n")[first - 1 :] if line.strip()]
    widths = {len(cells) for row, cells in rows.items() if row > first}
    return indented[:2] == [True, False] and widths == {len(rows[first]) + 1}


def _numbered_header(rows: Rows, wanted: Wanted) -> tuple[int, int]:
    """pandas calls unnamed columns 0, 1, ... Return the row of such a header, and how many index columns come first."""
    first, *rest = rows
    top = rows[first]
    index = top.index("0") if "0" in top else len(top)
    labels = top[index:]
    if not rest or len(labels) < 2 or labels != [str(i) for i in range(len(labels))]:
        return 0, 0
    if any(NUMERIC.fullmatch(cell) for cell in top[:index]):
        return 0, 0

    def kind(cell: str) -> str:
        return "number" if NUMERIC.fullmatch(cell) else "text" if cell else "blank"

    below = [[rows[row][i] for row in rest if i < len(rows[row])] for i in range(len(top))]
    if any(column and kind(cell) not in map(kind, column) for cell, column in zip(top, below)):
        return first, index
    # Above decimals, columns=(0, 1) settles nothing: those are also pandas' names for the columns.
    decimals = any(column and all(re.search(r"[.,]\d|\de", cell) for cell in column) for column in below[index:])
    if (wanted or index) and not decimals:
        return 0, 0
    raise ValueError(
        f"row {first} is ambiguous: {' '.join(labels)} may be a point, or pandas' header for unnamed columns. "
        f"If it is a header, pass the names in quotation marks, as in columns={tuple(labels)}. "
        "If it is a point, write its 0 as 0.0"
    )


def _bare_columns(rows: Rows, wanted: Wanted, index: int) -> dict[str, int]:
    """Return each axis's column in a table with no names, passing over `index` columns."""
    if positions := {axis: i for axis, i in wanted.items() if isinstance(i, int)}:
        return positions
    first = min(rows)
    used = sorted({i for cells in rows.values() for i, cell in enumerate(cells) if cell and i >= index})
    if wanted or len(used) < 2 or not all(NUMERIC.fullmatch(cell) for cell in rows[first][index:] if cell):
        widest = max(islice(rows, HEADER_WITHIN), key=lambda row: sum(map(bool, rows[row])))
        shown = "; ".join(f"row {row} holds {str(rows[row])[:300]}" for row in sorted({first, widest}))
        raise ValueError(
            f"no header names the columns {list(wanted.values()) or 'x, y[, z] or lat, lon'}, "
            f"and this is not two or three columns of bare numbers: {shown}. {_advice(rows)}"
        )
    full = [[cells[i] for i in used] for cells in rows.values() if all(i < len(cells) and cells[i] for i in used)]
    if len(full) == len(rows):  # otherwise the row with the gap is the thing to report
        advice = f"add a header, or choose by position with columns={tuple(used[1:3])} or columns={tuple(used[:3])}"
        if len(used) > 3:
            raise ValueError(f"the unnamed columns {used} are ambiguous (is a comma part of a number?): {advice}")
        if len(used) == 3 and (ids := [used[i] for i in (0, 2) if _could_be_id(full, i)]):
            raise ValueError(f"the unnamed columns {used} are ambiguous, as column {ids[0]} may be an id: {advice}")
    return dict(zip("xyz", used, strict=False))


def _advice(rows: Rows) -> str:
    """How to choose from this table, in its own names where it has them."""
    above: list[str] = []
    for row, cells in islice(rows.items(), HEADER_WITHIN):
        numeric = [i for i, cell in enumerate(cells) if NUMERIC.fullmatch(cell) or ANGLE.fullmatch(cell)]
        if len(numeric) >= 2:
            labels: dict[int, Label] = {i: above[i] for i in numeric if i < len(above) and above[i]}
            # Names such as POINT_X come first. Whole numbers come last, as they are likelier to be ids.
            merit = {i: (not direction(labels.get(i, i)), cells[i].isdecimal()) for i in numeric}
            chosen = sorted(sorted(numeric, key=merit.__getitem__)[:2])
            if len({labels[i] for i in chosen if i in labels}) < 2:
                labels = {}
            body = [cells for number, cells in rows.items() if number >= row and len(cells) > chosen[1]]
            columns = {labels.get(i, i): [cells[i] for cells in body] for i in chosen}
            return f"The columns {' and '.join(map(repr, columns))} hold numbers. {calls(columns)}"
        above = cells
    return "Give each coordinate a column of its own, under a header such as name,lat,lon or x,y"


def _could_be_id(table: list[list[str]], column: int) -> bool:
    """Ids are distinct whole numbers that leave no gap, or that come before columns of fractions."""
    ids = {int(match[1]) for cells in table if (match := re.fullmatch(r"(\d{1,18})([.,]0+)?", cells[column]))}
    if len(ids) < max(len(table), 2):
        return False
    fractions = all(any(re.search(r"[.,]0*[1-9]", cells[i]) for cells in table) for i in (1, 2))
    return max(ids) - min(ids) < len(ids) or (column == 0 and fractions)
