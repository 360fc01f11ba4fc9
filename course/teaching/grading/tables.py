"""Text that holds students' names, on its way to a spreadsheet or a terminal and back."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

MAX_BYTES = 50_000_000
Row = list[str]


def readings(path: Path) -> Iterator[list[Row]]:
    """The file's rows that are not empty, as each of the usual separators would split them."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES // 10**6} MB")
    try:
        text = path.read_text("utf-8-sig")  # Excel's "CSV UTF-8" begins with a byte-order mark
        for separator in ",;\t|:":
            lines = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            yield [[cell.strip() for cell in line] for line in lines if "".join(line).strip()]
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        advice = 'open it in your spreadsheet, and save it as "CSV UTF-8"'
        raise ValueError(f"line {line} of {path} is not text in UTF-8; {advice}") from None
    except csv.Error as error:
        raise ValueError(f"{path} cannot be read as CSV ({error})") from None


def beginnings(path: Path) -> Iterator[list[Row]]:
    """Each reading, from each row that could be its header: a title may stand above that."""
    for rows in readings(path):
        yield from (rows[place:] for place in range(min(len(rows), 20)))


def read_table(path: Path, is_header: Callable[[Row], bool], complaint: str) -> tuple[Row, list[Row]]:
    """The header and the rows below it, whatever the separator, without empty rows or a title above."""
    for rows in beginnings(path):
        if is_header(rows[0]):
            return as_table(rows, path)
    raise ValueError(f"{path} {complaint}")


def as_table(rows: list[Row], path: Path) -> tuple[Row, list[Row]]:
    """The first row as the header, and the others at its width."""
    header = rows[0][: max(column for column, title in enumerate(rows[0], 1) if title)]
    return header, [fitted(row, header, path) for row in rows if row != rows[0]]


def fitted(row: Row, header: Row, path: Path) -> Row:
    if any(row[len(header) :]):
        raise ValueError(f"in {path}, the row that begins {row[0]!r} has more cells than the header")
    return (row + [""] * len(header))[: len(header)]


def as_text(cell: str) -> str:
    """A spreadsheet would run a name such as =1+1 as a formula, even in quotes."""
    return "'" + cell if re.match(r"\s*[=+@-]|[\t\r\n]", cell) else cell


def as_number(cell: str) -> float | None:
    """With a decimal point or a decimal comma. A lone point or comma is never read as separating thousands."""
    if grouped := re.fullmatch(r"(-?\d{1,3}([.,'’\s])\d{3})(?!\2)([.,]\d+)", cell):
        cell = grouped[1].replace(grouped[2], "") + grouped[3]
    if not re.fullmatch(r"-?\d+([.,]\d+)?", cell):
        return None
    number = float(cell.replace(",", "."))
    return int(number) if number.is_integer() else number


def write_table(header: Row, rows: Iterable[Sequence[str | float]]) -> str:
    """Text is quoted and numbers are not."""
    table = io.StringIO()
    csv.writer(table).writerow(map(as_text, header))
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    text = table.getvalue()
    return text if text.isascii() else "\ufeff" + text  # without the mark, Excel garbles accents


def create(path: Path, text: str) -> None:
    with path.open("x", encoding="utf-8", errors="replace", newline="") as file:
        file.write(text)


def printable(text: str) -> str:
    """The text without control characters, or letters that this terminal cannot write."""
    encoding = sys.stdout.encoding or "utf-8"
    return "".join(c if c.isprintable() else "?" for c in text).encode(encoding, "replace").decode(encoding)


def say(text: str) -> None:
    print(printable(text))
