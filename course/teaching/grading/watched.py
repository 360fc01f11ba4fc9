"""A child process in an empty folder, which is killed when it passes a limit."""

import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any

import psutil

from course.teaching.grading import launch
from course.teaching.grading.channel import Message
from course.teaching.grading.worker import Outcome, Settings

POLL = 0.05  # seconds
MAX_THREADS = 1000  # so that the other students' processes can still start theirs
abandoned = threading.Event()  # while it is set, as after Ctrl-C, every child is killed


class Watched:
    """A thread keeps the limits, so the grader can simply wait for a reply: killing the child ends the wait."""

    def __init__(self, settings: Settings, fork: bool, confined: bool) -> None:
        self.settings = settings
        self.folder = tempfile.TemporaryDirectory(prefix="course-grade-", ignore_cleanup_errors=True)
        self.python: subprocess.Popen[bytes] | None = None
        if fork:
            self.channel = launch.server.fork(settings.lesson)
        else:
            self.channel, self.python = launch.spawn(self.folder.name, confined)
        self.killed_for: Outcome | None = None
        self.is_asked = False
        self.stopping = threading.Event()

    def become(self, role: str, **details: Any) -> "Watched":
        settings = self.settings
        limits = [settings.lesson, settings.seed, settings.seconds, settings.megabytes]
        try:
            reply = self.channel.ask(role, {"limits": limits, **details})
        except (EOFError, OSError):
            reply = Message.of("failed", "Python ended at once")
        if reply.kind != "ready":
            self.release()
            raise OSError(f"the {role} process failed to start: {reply.content}")
        self.process = psutil.Process(reply.content)
        self.baseline = self.process.memory_info().rss
        self.allow(float("inf"))
        self.watcher = threading.Thread(target=self.watch, daemon=True)
        self.watcher.start()
        return self

    def allow(self, seconds: float) -> None:
        """Begin a task that may take this much processor time."""
        self.limit, self.waited = self.processor_time() + seconds, 0.0

    def ask(self, message: Message | None) -> Message:
        """The reply to the message, or without one the next reply."""
        self.is_asked = True
        try:
            if message:
                self.channel.send(message)
            return self.channel.receive()
        finally:
            self.is_asked = False

    def watch(self) -> None:
        with suppress(psutil.Error):
            used = self.processor_time()
            while not self.killed_for and not abandoned.is_set() and not self.stopping.wait(POLL):
                before, used = used, self.processor_time()
                if self.is_asked and used == before and not self.is_queueing():
                    self.waited += POLL
                self.killed_for = self.excess(used)
        with suppress(psutil.Error):
            for descendant in self.process.children(recursive=True):  # only an unconfined child can have any
                with suppress(psutil.Error):
                    descendant.kill()
        with suppress(psutil.Error):
            self.process.kill()

    def excess(self, used: float) -> Outcome | None:
        """The check keeps the answer's time. This stops what it cannot: a wait, a definition, a loop inside C."""
        seconds, megabytes = self.settings.seconds, self.settings.megabytes
        if self.megabytes() > megabytes:
            return Outcome("out of memory", f"Stopped for using more than {megabytes:,} MB of memory.")
        if self.written() > megabytes * 10**6:
            return Outcome("out of memory", f"Stopped for writing more than {megabytes:,} MB.")
        if self.process.num_threads() > MAX_THREADS:
            return Outcome("out of memory", f"Stopped for running more than {MAX_THREADS:,} threads.")
        if used > self.limit:
            return Outcome("timeout", f"Stopped at the limit of {seconds:g} s. Is there a loop that never ends?")
        if self.waited > 2 * seconds:
            return Outcome("timeout", f"Stopped after {2 * seconds:g} s of waiting, as `time.sleep` does.")
        return None

    def stop(self) -> None:
        self.stopping.set()
        self.watcher.join()
        if not self.python:
            with suppress(psutil.Error):
                self.process.wait(10)  # so that nothing writes to the folder while it is removed
        self.release()

    def release(self) -> None:
        self.channel.close()
        if self.python:
            self.python.wait()
        try:
            self.folder.cleanup()
        except RecursionError:  # an answer can nest folders deeper than Python can follow
            subprocess.run(["rm", "-rf", self.folder.name], check=False)

    def is_queueing(self) -> bool:
        """Whether it only waits its turn for a core or the disk. Other systems than Linux always say "running"."""
        return sys.platform == "linux" and self.process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)

    def megabytes(self) -> float:
        return (self.process.memory_info().rss - self.baseline) / 10**6

    def written(self) -> int:
        """Bytes, where the system counts them."""
        try:
            return self.process.io_counters().write_chars
        except (AttributeError, psutil.AccessDenied):
            return 0

    def processor_time(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system
