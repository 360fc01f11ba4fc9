"""Numbers and angles, as people and spreadsheets write them."""

import math
import re

import torch

Rows = dict[int, list[str]]  # cells by row number, counted from 1 as a spreadsheet does

# 1,234 and 1.234 are each about one in some countries and about a thousand in others.
TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
PLAIN = re.compile(r"[-+]?(?=[.,]?\d)\d*(?P<decimal>[.,])?(?(decimal)\d*)([eE][-+]?\d+)?")
GROUPED = re.compile(
    r"[-+]?[1-9]\d{0,2}(?P<group>[.,'’\xa0\u202f])\d{3}((?P=group)\d{3})*((?!(?P=group))(?P<decimal>[.,])\d+)?"
)
ANGLE = re.compile(
    rf"(?P<before>[NSEW])?\s?(?P<degrees>{PLAIN.pattern})"
    r"(\s?[°º](\s?(?P<minutes>[0-5]?\d([.,]\d+)?)['′’](\s?(?P<seconds>[0-5]?\d([.,]\d+)?)([\"″”]|''))?)?)?"
    r"\s?(?(before)|(?P<after>[NSEW])?)",
    re.I,
)


def numbers(rows: Rows, usual_decimal: str) -> torch.Tensor:
    """Parse every cell. One that reads two ways follows the cells that read only one way."""
    cells = [(row, cell.replace("−", "-").removesuffix("°")) for row in rows for cell in rows[row]]
    marks: list[dict[str, str | None]] = []
    for row, cell in cells:
        match = PLAIN.fullmatch(cell) or GROUPED.fullmatch(cell)
        if not match:
            hint = ": for degrees, call the latitude lat and the longitude lon" if ANGLE.fullmatch(cell) else ""
            raise _not_a_number(row, cell, hint)
        marks.append({} if TWO_WAYS.fullmatch(cell) else match.groupdict())
    groups = {mark.get("group") for mark in marks}
    decimals = {mark.get("decimal") for mark in marks} - {None} or {usual_decimal} - groups

    values = []
    for (row, cell), mark in zip(cells, marks, strict=True):
        group = mark.get("group")
        if not mark:
            sign = cell[-4]
            if (sign in groups) == (sign in decimals):
                raise ValueError(
                    f"row {row}: {cell!r} is ambiguous: write {cell.replace(sign, '')} if {sign!r} separates "
                    f"thousands, or {cell}0 if it marks decimals"
                )
            group = sign if sign in groups else None
        values.append(float(cell.replace(group or "", "").replace(",", ".")))
        if not math.isfinite(values[-1]):
            raise ValueError(f"row {row}: {cell[:40]!r} is too large")
    return torch.tensor(values, dtype=torch.float64).view(len(rows), -1)


def angles(rows: Rows, labels: tuple[set[str], ...] = (set(), set())) -> torch.Tensor:
    """Parse each row's latitude and longitude. `labels` are the words of the two columns' names."""
    if {"rad", "radians"} & (labels[0] | labels[1]):
        raise ValueError("the header says that these are radians: convert them to degrees")
    south, west = (-1 if {side, side[0]} & said else 1 for side, said in zip(("south", "west"), labels))
    values = [[_angle(row, lat, "NS", south), _angle(row, lon, "EW", west)] for row, (lat, lon) in rows.items()]
    return torch.tensor(values, dtype=torch.float64)


def _angle(row: int, cell: str, letters: str, usual_sign: int) -> float:
    cell = cell.replace("−", "-")
    if not (match := ANGLE.fullmatch(cell)):
        if GROUPED.fullmatch(cell):
            raise ValueError(
                f"row {row}: {cell[:40]!r} has thousands separators, so it is not in degrees. A spreadsheet may have "
                "lost its decimal mark: import the original again, with this column as text"
            )
        raise _not_a_number(row, cell, " of degrees, such as 59.91, 59.91N or 59°54'36\"N")
    parts = [float((match[part] or "0").replace(",", ".")) for part in ("degrees", "minutes", "seconds")]
    value = math.copysign(abs(parts[0]) + parts[1] / 60 + parts[2] / 3600, parts[0])
    letter = (match["before"] or match["after"] or "").upper()
    if letter not in letters:
        raise ValueError(f"row {row}: {cell!r} should be {' or '.join(letters)}: are latitude and longitude swapped?")
    sign = (1 if letter == letters[0] else -1) if letter else usual_sign
    if value < 0 and (letter or sign < 0):
        raise ValueError(f"row {row}: {cell!r} has a minus sign as well as a compass point, here or in the header")
    return sign * value


def _not_a_number(row: int, cell: str, hint: str) -> ValueError:
    return ValueError(f"row {row}: {cell[:40]!r} is not a number{hint}" if cell else f"row {row} lacks a coordinate")
