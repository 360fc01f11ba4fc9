"""Try one student's programs in a confined worker, which is replaced when it has had to be stopped."""

import os
import socket
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil

from course.exercises import lesson_exercises
from course.exercises.verdict import ON_STAND_IN
from course.teaching.grading import confinement
from course.teaching.grading.channel import Message
from course.teaching.grading.watched import Watched, abandoned
from course.teaching.grading.worker import RUNNING, Outcome, Program, Settings, write_programs

START_METHOD = "fork" if sys.platform == "linux" else "spawn"  # forking after importing torch is safe only on Linux
ALLOWANCE = 20  # seconds of processor time for imports, and for the checker's own work
WAYS_OUT = (
    "Grade on Linux 5.13 or later, which on Windows means in WSL 2 (`wsl --install`, then install the course there), "
    "or in a container on such a kernel. To run their code with all your permissions, as in a container or a virtual "
    "machine that holds nothing else, pass --unconfined"
)


def require_confinement(settings: Settings, *secrets: Path) -> None:
    """Raise ValueError unless a trial shows that students' code is confined, or the instructor does without.

    `secrets` are files and folders that it must not be able to read, beside the private exercises.
    """
    if not settings.confined:
        return
    if fault := trial_fault(settings):
        raise ValueError(f"nothing was graded, since students' code cannot be confined here: {fault}. {WAYS_OUT}")
    for folder in confinement.readable():
        for secret in filter(None, [settings.private, *secrets]):
            if secret.resolve().is_relative_to(folder):
                raise ValueError(f"{secret} lies inside {folder}, which students' code can read; keep it elsewhere")


def trial_fault(settings: Settings) -> str | None:
    """Let a worker, started like any other, try a file and a loopback port that are made for the purpose."""
    if sys.platform not in ("linux", "darwin"):
        return "this system has no means of doing so"
    try:
        with (
            tempfile.NamedTemporaryFile(prefix="course-trial-") as file,
            socket.create_server(("127.0.0.1", 0)) as port,
        ):
            worker = start_worker(replace(settings, seconds=60, megabytes=1000))  # whatever answers are allowed
            try:
                breaches = worker.ask(Message.of("trial", [file.name, port.getsockname()[1]])).content
            finally:
                worker.stop()
    except (EOFError, OSError) as error:
        return str(error)
    return f"in a trial it could {' and '.join(breaches)}" if breaches else None


def start_worker(settings: Settings) -> Watched:
    readable = [str(path) for path in confinement.readable()] if settings.confined else None
    child = Watched(settings, START_METHOD == "fork", settings.confined)
    return child.become("worker", scratch=child.folder.name, readable=readable)


def start_judge(settings: Settings) -> Watched:
    child = Watched(settings, START_METHOD == "fork", confined=False)
    file, path = str(settings.private), list(map(str, sys.path))
    return child.become("judge", file=file, folder=os.getcwd(), path=path, variables=dict(os.environ))


class Process:
    """Raises OSError if a process cannot be started, which is no student's fault."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.public = {exercise.name for exercise in lesson_exercises(settings.lesson)}
        self.worker: Watched | None = None
        self.judge: Watched | None = None
        self.case = ""  # the input that the answer was last given

    def stop(self) -> None:
        for child in filter(None, [self.worker, self.judge]):
            child.stop()
        self.worker = self.judge = None

    def try_program(self, program: Program, solved: dict[str, Program]) -> Outcome:
        if abandoned.is_set():
            raise InterruptedError
        worker = checker = self.worker = self.worker or start_worker(self.settings)
        if program.name not in self.public:
            checker = self.judge = self.judge or start_judge(self.settings)
        self.case = ""
        try:
            for child in worker, checker:
                child.allow((1 + ON_STAND_IN) * self.settings.seconds + ALLOWANCE)
            outcome = self.converse(checker, worker, Message.of("check", write_programs(program, solved)))
            if worker.megabytes() > self.settings.megabytes / 4:  # the next answer should not pay for what this kept
                self.stop()
        except (EOFError, OSError, ValueError, psutil.Error):
            crash = Outcome("crash", "Python itself stopped while this answer was running.")
            outcome = worker.killed_for or checker.killed_for or crash
        if outcome.status in ("timeout", "crash", "out of memory"):
            self.stop()
            if self.case:
                return Outcome(outcome.status, f"{outcome.message}\nThe input was:\n  {self.case}")
        return outcome

    def converse(self, checker: Watched, worker: Watched, request: Message) -> Outcome:
        """Only the checker's outcome counts. Where that is a judge, its other messages are for the worker."""
        reply = checker.ask(request)
        while True:
            if reply.kind != "outcome" and checker is not worker:
                reply = checker.ask(worker.ask(reply))
                continue
            outcome = Outcome.received(reply)
            if outcome.status != RUNNING:
                self.case = ""  # the check has said which input it was
                return outcome
            self.case = outcome.message
            reply = checker.ask(None)
