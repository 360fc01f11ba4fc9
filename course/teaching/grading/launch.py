"""Start a `child` process that has nothing of the grader's: not its variables, its arguments, its files or its memory.

`multiprocessing` would pass on the first two.
"""

import atexit
import os
import socket
import subprocess
import sys
import tempfile
import threading
from typing import Any

from course.teaching.grading import confinement
from course.teaching.grading.channel import Channel

CHILD = [sys.executable, "-P", "-m", "course.teaching.grading.child"]


def new_python(command: list[str], home: str, **streams: Any) -> subprocess.Popen[bytes]:
    """A session of its own keeps it away from the instructor's terminal."""
    return subprocess.Popen(command, cwd=home, env=confinement.environment(home), start_new_session=True, **streams)


def spawn(scratch: str, confined: bool) -> tuple[Channel, subprocess.Popen[bytes]]:
    wrapper = confinement.sandbox_exec(scratch) if confined and sys.platform == "darwin" else []
    command = [*wrapper, *CHILD, "spawned", str(os.getpid())]
    python = new_python(command, scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert python.stdin and python.stdout
    return Channel(python.stdout, python.stdin), python


class ForkServer:
    """One Python that has imported torch and forks each child, which saves seconds for each student."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.python: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self.home = tempfile.TemporaryDirectory(prefix="course-grade-")
        self.socket, far_end = socket.socketpair()
        with far_end:
            self.python = new_python([*CHILD, "server"], self.home.name, stdin=far_end, stdout=subprocess.DEVNULL)
        atexit.register(self.stop)

    def stop(self) -> None:
        if self.python:
            self.socket.close()  # at which it kills its children and itself, as it does if the grader is killed
            self.python.wait()
            self.python = None
            self.home.cleanup()

    def fork(self, lesson: str) -> Channel:
        with self.lock:
            if self.python is None or self.python.poll() is not None:
                self.stop()
                self.start()
            (their_incoming, outgoing), (incoming, their_outgoing) = os.pipe(), os.pipe()
            channel = Channel(os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb"))
            try:
                socket.send_fds(self.socket, [lesson.zfill(2).encode()], [their_incoming, their_outgoing])
            finally:
                os.close(their_incoming)
                os.close(their_outgoing)
        return channel


server = ForkServer()
