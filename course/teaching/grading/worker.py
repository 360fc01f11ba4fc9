"""Run a student's program and check the answer that it defines. This is the only place where their code runs."""

import __future__

import importlib
import itertools
import json
import linecache
import math
import multiprocessing
import os
import random
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from types import CodeType
from typing import Any
from unittest.mock import MagicMock

import matplotlib
import numpy as np
import torch

from course.exercises import Exercise, assess
from course.exercises.clock import GRADER_SECONDS
from course.exercises.shortcuts import BORROWED, Borrowed, forbid_calls_to
from course.teaching.private import exercises_of, is_private

MAX_MESSAGE = 5_000
RUNNING = "running"  # the status of a reply that only names the input being tried
USUAL = {
    **{"itertools": itertools, "math": math, "random": random, "np": np},
    **{"torch": torch, "nn": torch.nn, "F": torch.nn.functional, "Tensor": torch.Tensor},
}


@dataclass(frozen=True)
class Settings:
    lesson: str
    seed: int
    seconds: float  # of processor time for one answer, so that a busy machine costs nobody marks
    megabytes: int  # on top of what the process holds before any answer runs
    private: Path | None = None  # the instructor's own exercises
    confined: bool = True


@dataclass(frozen=True)
class Step:
    source: str
    cell: str  # where it stands, in words
    is_import: bool
    problem: str  # why it is not run


@dataclass(frozen=True)
class Program:
    name: str  # the exercise that it answers
    steps: tuple[Step, ...]
    earlier: frozenset[str]  # the earlier exercises that it calls


@dataclass(frozen=True)
class Outcome:
    status: str  # a verdict's, or absent, error, timeout, crash, out of memory
    message: str


def compile_step(source: str, filename: str) -> CodeType:
    """Annotations are left unevaluated, so an answer does not depend on the cells that name its types."""
    return compile(source, filename, "exec", __future__.annotations.compiler_flag, dont_inherit=True)


def serve(pipe: Any, settings: Settings, folder: str) -> None:
    """The worker process: reply to each (program, programs that passed) with an outcome."""

    def reply(outcome: Outcome) -> None:
        pipe.send_bytes(json.dumps([text[:MAX_MESSAGE] for text in astuple(outcome)]).encode())

    def announce(case: str) -> None:
        reply(Outcome(RUNNING, case))

    threading.Thread(target=end_with_parent, daemon=True).start()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    torch.set_num_threads(1)
    matplotlib.use("agg")  # or plt.show() would wait for someone to close a window
    exercises = {exercise.name: exercise for exercise in exercises_of(settings.lesson, settings.private)}
    os.chdir(folder)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    pipe.send_bytes(b"ready")
    while True:
        program, solved = pipe.recv()
        try:
            reply(try_program(program, solved, exercises, settings.seed, announce, settings.seconds))
        except BaseException as error:
            reply(Outcome("error", f"Your answer raised {type(error).__name__}: {error}"))


def end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def try_program(
    program: Program,
    solved: dict[str, Program],
    exercises: dict[str, Exercise],
    seed: int,
    announce: Callable[[str], None],
    seconds: float = GRADER_SECONDS,
) -> Outcome:
    # Undo the settings that the last answer may have left behind.
    torch.set_num_threads(1)
    torch.set_grad_enabled(True)
    torch.set_default_dtype(torch.float32)
    exercise = exercises[program.name]
    notes: list[Outcome] = []
    answer = define(program, solved, exercises, notes)
    statuses, remarks = {note.status for note in notes}, [note.message for note in notes[:5]]
    imported = str(getattr(answer, "__module__", "")).startswith("course.")  # the reference, or a twin of it
    if "reference" in statuses or imported or (isinstance(answer, type) and exercise.reference in answer.__mro__):
        return Outcome("reference", BORROWED)
    if answer is None:
        return Outcome("error", "\n".join(remarks) or f"{program.name} is not a function or a class.")
    verdict = assess(exercise, answer, seed, announce, seconds=seconds)
    if verdict.passed:
        return Outcome("right", verdict.message)
    statuses.add(status_of(verdict.error) if verdict.error else "timeout" if verdict.status == "slow" else "")
    status = next((s for s in ("reference", "out of memory", "timeout", "error") if s in statuses), verdict.status)
    return Outcome(status, "\n".join([*remarks, verdict.message]))


def status_of(error: BaseException) -> str:
    if isinstance(error, Borrowed):
        return "reference"
    return "out of memory" if isinstance(error, MemoryError) else "error"


def define(program: Program, solved: dict[str, Program], exercises: dict[str, Exercise], notes: list[Outcome]) -> Any:
    """Run the program in a namespace of its own and return its answer. As in a notebook, an error stops one step."""
    namespace = surroundings(program.name, exercises)
    for name in program.earlier:
        namespace[name] = define(solved[name], solved, exercises, []) if name in solved else exercises[name].reference
    filename = f"<answer to {program.name}>"
    lines: list[str] = []
    linecache.cache[filename] = (0, None, lines, filename)  # so that the feedback can quote the line that raised
    for step in program.steps:
        if step.problem:
            notes.append(Outcome("error", f"{step.cell} {step.problem}."))
            continue
        code = compile_step("\n" * len(lines) + step.source, filename)
        lines += [line + "\n" for line in step.source.split("\n")]
        try:
            # A module of the course may call the reference while it is being imported.
            with nullcontext() if step.is_import else forbid_calls_to(exercises[program.name].reference):
                exec(code, namespace)
        except (Exception, SystemExit) as error:
            notes.append(Outcome(status_of(error), f"{step.cell} raised {type(error).__name__}: {str(error)[:300]}"))
    return namespace.get(program.name)


def surroundings(name: str, exercises: dict[str, Exercise]) -> dict[str, Any]:
    """Stand-ins for what the lesson's own cells define, in case the student has deleted one."""
    namespace: dict[str, Any] = dict(USUAL)
    with suppress(ModuleNotFoundError):
        helpers = importlib.import_module(f"course.lessons.lesson{exercises[name].lesson}")
        namespace |= {key: getattr(helpers, key) for key in helpers.__all__}
    for exercise in [*exercises.values(), exercises[name]]:
        if not is_private(exercise):  # that file's helpers are no part of the notebook
            namespace |= vars(sys.modules[exercise.reference.__module__])
    namespace = {key: value for key, value in namespace.items() if key not in exercises and not key.startswith("__")}
    return namespace | {"__name__": "__main__", "get_ipython": MagicMock(), "display": print}
