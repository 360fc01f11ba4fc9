"""A folder of marks: the record, and the table and pages that are made from it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import filelock

from course.teaching.grading import edits, format1, report
from course.teaching.grading.record import FORMAT, Record, Row
from course.teaching.grading.tables import say
from course.teaching.grading.views import UNMARKED, Student, View, view
from course.training.storage import write_whole

GRADEBOOK, RECORD, LOCK = "grades.csv", "grades.json", ".lock"


@dataclass
class Folder:
    path: Path
    record: Record
    shown: int | None = None  # how many rounds grades.csv shows, if it is there and says so
    table: bytes | None = None  # grades.csv as it was read

    @classmethod
    def read(cls, path: Path) -> "Folder":
        """The record, with the edits that grades.csv holds. Nothing is written."""
        if not (path / RECORD).is_file():
            raise ValueError(f"{path} is not a folder that `course grade` wrote: it has no {RECORD}")
        # The table is read first and written last, so it never shows more than the record holds.
        table = content(path / GRADEBOOK)
        rows = [] if table is None else edits.read_rows(path / GRADEBOOK)
        try:
            record = json.loads((path / RECORD).read_bytes())
            if record["format"] == 1:
                if not rows:
                    raise ValueError(f"{path / GRADEBOOK} is missing, or lists no students")
                record = format1.migrate(record, rows, path)
            elif record["format"] != FORMAT:
                raise ValueError(f"{path} has format {record['format']}; update the course to read it")
            folder = cls(path, record, edits.rounds_shown(rows), table)
            if (folder.shown or 0) > view(record).rounds:
                raise ValueError(f"{path / GRADEBOOK} is newer than {RECORD}, or comes from another folder")
        except (json.JSONDecodeError, UnicodeDecodeError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{path / RECORD} is damaged ({error})") from None
        if rows:
            record["changes"] += edits.changes(rows, view(record, folder.shown))
        return folder

    @classmethod
    def refresh(cls, path: Path) -> None:
        """Record the edits and remake the pages, unless the folder is of format 1, read-only or busy."""
        if json.loads((path / RECORD).read_bytes())["format"] == FORMAT:
            with suppress(OSError), filelock.FileLock(path / LOCK, timeout=0):
                cls.read(path).save()

    def save(self) -> None:
        """Each file is replaced whole, and the record first. Any later command makes the rest from it."""
        marks = view(self.record)
        replace(self.path / RECORD, json.dumps(self.record, indent=1) + "\n")
        for name, page in report.pages(marks, self.record).items():
            replace(self.path / name, page)
        if self.shown == marks.rounds:  # it is up to date, in the instructor's own order and layout
            return
        if content(self.path / GRADEBOOK) == self.table:
            replace(self.path / GRADEBOOK, edits.table(marks))
        else:  # they have just saved it
            Folder.read(self.path).save()

    @cached_property
    def marks(self) -> View:
        return view(self.record)

    @cached_property
    def students(self) -> dict[str, Student]:
        return {student.name: student for student in self.marks.shown}

    @property
    def rows(self) -> dict[str, Row]:
        return {name: student.row for name, student in self.students.items()}

    def source(self, student: str) -> str:
        """The path of a file that the student handed in, whose form says which system it came from."""
        return next((result.hand_in["source"] for result in self.students[student].results), "")

    @cached_property
    def history(self) -> list[View]:
        return [view(self.record, count + 1) for count in range(self.marks.rounds)]

    def scores(self, student: str) -> list[tuple[float, float]]:
        """Every score that the student has had, with its maximum."""
        key = self.students[student].key
        return sorted({pair for past in self.history if key in past.students for pair in past.students[key].had})

    def require_marked(self) -> None:
        """Refuse marks that leave out a private exercise."""
        waiting = {
            name: [word.removeprefix(UNMARKED) for word in str(row["status"]).split("; ") if word.startswith(UNMARKED)]
            for name, row in self.rows.items()
        }
        if names := [name for name in waiting if waiting[name]]:
            exercises = sorted({exercise for name in names for exercise in waiting[name]})
            command = f"course grade SUBMISSIONS --lesson {self.record['lesson']} --out {self.path} --add"
            raise ValueError(
                f"{', '.join(exercises)} is not marked in {self.path}, for {len(names)} of {len(waiting)}, such as "
                f"{names[0]}. Run `{command} --exercises FILE`. If you never set it, delete `{UNMARKED}...` from "
                f"their status in {GRADEBOOK}"
            )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One command at a time adds to a folder. The system frees the lock of one that is killed."""
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / LOCK)
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        say(f"Waiting for another command to finish with {path}.")
        held = lock.acquire()
    with held:
        yield


def content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def replace(path: Path, text: str | None) -> None:
    if text is None:
        path.unlink(missing_ok=True)
    elif (encoded := text.encode(errors="replace")) != content(path):
        path.parent.mkdir(exist_ok=True)
        write_whole(path, encoded)
