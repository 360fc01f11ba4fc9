"""Small notebooks to hand in, and the instructor's side of a folder of marks."""

import csv
import io
import itertools
import json
import os
import zipfile
from pathlib import Path
from unittest import mock

from course.cli import main
from course.teaching.grading import marking, process

STORED = Path(__file__).parent / "stored"
MERGE = """def merge(a, b):
    if not a or not b: return a + b
    return [a[0], *merge(a[1:], b)] if a[0] <= b[0] else merge(b, a)"""
WRONG = "def merge(a, b):\n    return a + b"
BLANK = "def merge(a, b):\n    raise NotImplementedError"
DOUBLE = 'def double(x):\n    return x + x\ncheck_examples("double", double)'
PRIVATE = '''from course.exercises import Exercise

def double(x):
    """Twice the number."""
    return 2 * x

EXERCISES = [Exercise(double, lambda: [(n,) for n in range(6)], lesson="01", points=2, minutes=1, hints=("a", "b"))]
'''


def notebook(*sources):
    return json.dumps({"cells": [{"cell_type": "code", "source": source} for source in sources]})


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def save(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def table(folder="marks"):
    with open(Path(folder, "grades.csv"), encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def column(title, folder="marks"):
    return {name: row[title] for name, row in table(folder).items()}


def write(rows, folder="marks", separator=","):
    """Save the rows as a spreadsheet would."""
    with open(Path(folder, "grades.csv"), "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list({title: 0 for row in rows for title in row}), delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)


def edit(name, folder="marks", **cells):
    rows = table(folder)
    rows[name] |= cells
    write(rows.values(), folder)


def grade(*words, folder="marks", lesson="01"):
    assert main(["grade", "--lesson", lesson, "--out", folder, "--jobs", "2", *words]) == 0
    return table(folder)


def add(*words, **options):
    return grade(*words, "--add", **options)


def uploaded(folder="marks"):
    """Each student's mark in the plain table that `course gradebook` makes."""
    Path("upload.csv").unlink(missing_ok=True)
    assert main(["gradebook", folder, "--out", "upload.csv"]) == 0
    with open("upload.csv", encoding="utf-8-sig", newline="") as file:
        return {row[0]: row[1] for row in list(csv.reader(file))[1:]}


def snapshot(folder="marks"):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("[!.]*.*")}


OUTCOMES = {}


def remember_outcomes(monkeypatch):
    """Run each program once in a test run, and try no confinement: these tests are about the record."""
    real = marking.mark_notebook

    def remembered(programs, settings):
        key = repr(programs), settings.seed, settings.seconds, settings.private and settings.private.read_text()
        if key not in OUTCOMES:
            OUTCOMES[key] = real(programs, settings)
        return OUTCOMES[key]

    monkeypatch.setattr(marking, "mark_notebook", remembered)
    monkeypatch.setattr(process, "require_confinement", lambda *arguments: None)


class Killed(BaseException):
    pass


def killed_at(write, *words):
    """Run a command, and stop it as it is about to replace its `write`th file. Returns whether it got that far."""
    real, writes = os.replace, itertools.count(1)

    def replace(*paths):
        if next(writes) == write:
            raise Killed
        real(*paths)

    with mock.patch("os.replace", replace):
        try:
            assert main(list(words)) == 0
        except Killed:
            return True
    return False
