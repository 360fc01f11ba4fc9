"""A process for one student's code, stopped when it passes a limit and replaced when it is next needed."""

import json
import multiprocessing
import sys
import tempfile
from contextlib import suppress
from typing import Any

import psutil

from course.exercises.verdict import ON_STAND_IN
from course.teaching.grading import worker
from course.teaching.grading.worker import RUNNING, Outcome, Program, Settings

# Forking from a server that has imported torch saves seconds for each student. It is safe only on Linux.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
POLL = 0.05  # seconds
ALLOWANCE = 20  # seconds of processor time for imports, and for the checker's own work


def require_confinement(settings: Settings) -> None:
    """Raise ValueError unless students' code can be confined here, or the instructor has chosen to do without."""
    if settings.confined and sys.platform not in ("linux", "darwin"):
        raise ValueError(
            "this system cannot confine students' code, so nothing was graded. "
            "Grade in WSL or a container, or pass --unconfined to run their code with your permissions"
        )


class Process:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.child: Any = None
        self.case = ""  # the input that the answer was last given

    def start(self) -> None:
        context: Any = multiprocessing.get_context(START_METHOD)
        if START_METHOD == "forkserver":
            modules = [f"course.{part}.lesson{self.settings.lesson}" for part in ("exercises", "lessons")]
            context.set_forkserver_preload([worker.__name__, *modules])
        self.folder = tempfile.TemporaryDirectory(prefix="course-grade-", ignore_cleanup_errors=True)
        self.pipe, far_end = context.Pipe()
        arguments = (far_end, self.settings, self.folder.name)
        with far_end:
            child = context.Process(target=worker.serve, args=arguments, daemon=True)
            child.start()
        try:
            self.pipe.recv_bytes()
        except EOFError:
            raise OSError("the process that runs the answers failed to start") from None
        self.child, self.watched = child, psutil.Process(child.pid)
        self.baseline = self.watched.memory_info().rss

    def stop(self) -> None:
        if self.child is None:
            return
        with suppress(psutil.Error):
            for descendant in self.watched.children(recursive=True):
                with suppress(psutil.Error):
                    descendant.kill()
        self.child.kill()
        self.child.join()
        self.child = None
        self.pipe.close()
        self.folder.cleanup()

    def try_program(self, program: Program, solved: dict[str, Program]) -> Outcome:
        if self.child is None:
            self.start()
        self.case = ""
        try:
            outcome = self.supervise(program, solved)
            if self.megabytes() > self.settings.megabytes / 4:  # the next answer should not pay for what this one kept
                self.stop()
        except (EOFError, OSError, TypeError, ValueError, psutil.Error):
            outcome = Outcome("crash", "Python itself stopped while this answer was running.")
        if outcome.status in ("timeout", "crash", "out of memory"):
            self.stop()
            if self.case:
                return Outcome(outcome.status, f"{outcome.message}\nThe input was:\n  {self.case}")
        return outcome

    def supervise(self, program: Program, solved: dict[str, Program]) -> Outcome:
        """The check keeps the answer's time. This stops what it cannot: a wait, a definition, a loop inside C."""
        seconds, megabytes = self.settings.seconds, self.settings.megabytes
        used, waited = self.processor_time(), 0.0
        limit = used + (1 + ON_STAND_IN) * seconds + ALLOWANCE
        self.pipe.send((program, solved))
        while True:
            quiet, before = not self.pipe.poll(POLL), used
            while self.pipe.poll():
                reply = Outcome(*json.loads(self.pipe.recv_bytes(10**6)))
                if reply.status != RUNNING:
                    self.case = ""  # the check has said which input it was
                    return reply
                self.case = reply.message
            if self.megabytes() > megabytes:
                return Outcome("out of memory", f"Stopped for using more than {megabytes:,} MB of memory.")
            used = self.processor_time()
            if quiet and used == before and not self.is_queueing():
                waited += POLL
            if used > limit:
                return Outcome("timeout", f"Stopped at the limit of {seconds:g} s. Is there a loop that never ends?")
            if waited > 2 * seconds:
                return Outcome("timeout", f"Stopped after {2 * seconds:g} s of waiting, as `time.sleep` does.")

    def is_queueing(self) -> bool:
        """Whether it only waits its turn for a core or the disk. Other systems than Linux always say "running"."""
        return sys.platform == "linux" and self.watched.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)

    def megabytes(self) -> float:
        return (self.watched.memory_info().rss - self.baseline) / 10**6

    def processor_time(self) -> float:
        times = self.watched.cpu_times()
        return times.user + times.system
