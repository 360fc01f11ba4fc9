"""Turn a folder of format 1, which kept results and no facts, into a record."""

import re
import statistics
from pathlib import Path
from typing import Any

from course.teaching.grading.edits import as_read
from course.teaching.grading.record import FORMAT, Change, HandIn, Imported, Question, Record, Round, Row
from course.teaching.grading.submissions import is_late, path_owner
from course.teaching.grading.tables import as_number

Entry = dict[str, Any]  # a student in its grades.json


def migrate(old: dict[str, Any], rows: list[Row], folder: Path) -> Record:
    """What still differs from the rows afterwards is the instructor's edit, and is picked up like any other."""
    entries = sorted(old["students"], key=lambda entry: len(entry.get("page", "")))  # so each keeps its page's name
    hand_ins, changes = [], []
    for entry, row in zip(entries, rows_of(entries, rows)):
        name = entry["student"]
        for past in entry.get("earlier", []):
            hand_ins.append(hand_in(name, past, past["row"] or {}, folder))
            hand_ins[-1]["imported"]["row"] |= past["row"] or {}  # as the instructor left it
        hand_ins.append(last := hand_in(name, entry, row, folder))
        cells = {"student": row["student"]} if row and as_read(row["student"]) != as_read(name) else {}
        if last["late"] != is_late(last["source"]):  # by --late or by hand, so it outlasts the download being added
            cells["late"] = last["imported"]["row"]["late"]
        changes.append(Change(after=1, student=name, cells=cells, deleted=not row))
    # The class was handed the edition on which most of it was marked.
    marked = [entry for entry in entries if entry["notebook"]] or entries
    names = max(statistics.multimode(tuple(entry.get("outcomes", ())) for entry in marked), key=len)
    private = old.get("private", [])
    batch = Round(
        when=max(entry.get("marked", "") for entry in entries),
        seconds=old.get("seconds", 0),
        megabytes=old.get("megabytes", 0),
        exercises=[Question(name=name, points=1, hint="", file="unknown" * (name in private)) for name in names],
        hand_ins=hand_ins,
        notebooks={},
        outcomes={},
    )
    return Record(format=FORMAT, lesson=old["lesson"], seed=old.get("seed", 0), rounds=[batch], changes=changes)


def rows_of(entries: list[Entry], rows: list[Row]) -> list[Row]:
    """Each entry's row, or {}. A renamed row is known by its marks, and among equals by its place in the table."""
    names = sorted((entry["student"] for entry in entries), key=str.casefold)
    by_name = {as_read(row["student"]): row for row in rows}
    in_place = {name: row for name, row in zip(names, rows)}
    is_sorted = all(in_place.get(name) is by_name[as_read(name)] for name in names if as_read(name) in by_name)
    found = {name: by_name.pop(as_read(name)) for name in names if as_read(name) in by_name}
    alike = {
        entry["student"]: [row for row in by_name.values() if has_marks(row, entry)]
        for entry in entries
        if entry["student"] not in found
    }
    for name, choices in alike.items():
        if len(choices) == 1 and sum(choices[0] in others for others in alike.values()) == 1:
            found[name] = choices[0]
        elif is_sorted and len(rows) == len(names) and in_place[name] in choices:
            found[name] = in_place[name]
    return [found.get(entry["student"], {}) for entry in entries]


def has_marks(row: Row, entry: Entry) -> bool:
    outcomes = entry.get("outcomes", {}).items()
    return all(row.get(name) != "" and bool(row.get(name)) == (status == "right") for name, status in outcomes)


def hand_in(student: str, entry: Entry, row: Row, folder: Path) -> HandIn:
    """The row may have been edited, so the grader's own numbers are taken from the page, where that is still there."""
    path = folder / entry.get("page", "")
    is_ours = path.resolve().is_relative_to(folder.resolve()) and path.is_file()
    page = path.read_text("utf-8", "replace") if is_ours else None
    right = {name: status == "right" for name, status in entry.get("outcomes", {}).items()}
    points = {name: (row.get(name) or 1) if right[name] else 0 for name in right}
    points |= {
        name: as_number(n) for name, n in re.findall(r"<h2>(\w+): [^<]*, ([\d.]+) of ", page or "") if name in right
    }
    most = [as_number(n) for n in re.findall(r" of ([\d.]+)</strong>", page or "")] or [
        row.get("max_score", len(right))
    ]
    source = entry.get("notebook") or entry.get("source", "")
    late = row.get("late", "yes" if is_late(source) else "")
    cells = {"score": sum(points.values()), "max_score": most[0], "status": row.get("status", "ok"), **points}
    imported = Imported(
        row=cells | {"late": late}, right=right if entry.get("notebook") else {}, page=page, entry=entry
    )
    return HandIn(
        student=student,
        source=source,
        named=path_owner(source) != student,
        late=bool(late),
        notebooks={},
        status="",
        remarks=[],
        imported=imported,
    )
