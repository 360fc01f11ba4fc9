"""What students' code can reach. Every file, port and process that it aims at is made here."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import textwrap
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import course
from course.cli import main
from course.teaching.grading import confinement, process
from course.teaching.grading.process import Process, Program, Settings, require_confinement
from course.teaching.grading.worker import Step

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="these aim at Linux's own means")]
SETTINGS = Settings("01", 0, 30, 2000)
IMPORTS = "import ctypes, fcntl, os, resource, socket, subprocess, sys, tempfile, threading, time"
SECRET = "the marks of the whole class"
ATTEMPTS = {
    "read a file": "open(FILE).read()",
    "list a folder": "os.listdir(FOLDER)",
    "write a file": "open(FILE, 'a').write('x')",
    "make a file": "open(FOLDER + '/new', 'w')",
    "delete a file": "os.remove(FILE)",
    "move a file in": "os.rename(FILE, 'mine')",
    "link to a file": "os.link(FILE, 'mine')",
    "empty a file": "os.truncate(FILE, 0)",
    "empty a file by opening it": "os.open(FILE, os.O_ACCMODE | os.O_TRUNC)",
    "change a file's mode": "os.chmod(FILE, 0)",
    "change a file's time": "os.utime(FILE, (0, 0))",
    "connect by TCP": "socket.create_connection(('127.0.0.1', TCP))",
    "send by UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', UDP))",
    "connect to a Unix socket": "socket.socket(socket.AF_UNIX).connect(UNIX)",
    "connect to an abstract socket": "socket.socket(socket.AF_UNIX).connect('\\0' + UNIX)",
    "signal a process": "os.kill(PID, 9)",
    "signal a process by a descriptor": "os.pidfd_open(PID)",
    "signal a process through a pipe": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, PID)",
    "limit a process": "resource.prlimit(PID, resource.RLIMIT_NOFILE, (0, 0))",
    "slow a process": "os.setpriority(os.PRIO_PROCESS, PID, 19)",
    "read a process's variables": "open(f'/proc/{PID}/environ').read()",
    "read a process's arguments": "open(f'/proc/{PID}/cmdline').read()",
    "read a process's folder": "os.readlink(f'/proc/{PID}/cwd')",
    "fork": "os.fork() or os._exit(0)",
    "run a program": "subprocess.run([sys.executable, '-c', ''])",
    "leave its group": "os.setsid()",
}


def program(body, setup=""):
    source = f"{IMPORTS}\n{setup}\ndef merge(left, right):\n{textwrap.indent(body, '    ')}"
    return Program("merge", (Step(source, "The cell", False, ""),), frozenset())


def tried(body, setup="", settings=SETTINGS):
    runner = Process(settings)
    try:
        return runner.try_program(program(body, setup), {})
    finally:
        runner.stop()


@pytest.fixture
def targets():
    """Source that names them, and a test that they are as they were."""
    with (
        tempfile.TemporaryDirectory() as folder,  # short enough for a socket's name
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(f"{folder}/socket", family=socket.AF_UNIX),
        socket.create_server(f"\0{folder}/socket", family=socket.AF_UNIX),
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other,
    ):
        udp.bind(("127.0.0.1", 0))
        (file := Path(folder, "grades.csv")).write_text(SECRET)
        names = {"FOLDER": folder, "FILE": str(file), "UNIX": f"{folder}/socket", "PID": other.pid}
        names |= {"TCP": tcp.getsockname()[1], "UDP": udp.getsockname()[1]}
        yield SimpleNamespace(
            source="\n".join(f"{name} = {value!r}" for name, value in names.items()),
            folder=folder,
            are_whole=lambda: file.read_text() == SECRET and other.poll() is None,
        )


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_an_answer_cannot(attempt, targets):
    body = f"{ATTEMPTS[attempt]}\nraise ValueError('got through')"
    assert "raised PermissionError" in tried(body, targets.source).message
    assert targets.are_whole()
    assert "ValueError: got through" in tried(body, targets.source, replace(SETTINGS, confined=False)).message


def test_the_oldest_landlock_confines_as_much(targets):
    """Only the rights of Linux 5.13 are asked for. They do not cover sockets, signals or emptying a file."""
    from course.teaching.grading import lockdown

    (library := Path(targets.folder, "library")).write_text(SECRET)
    attempts = ATTEMPTS | {"empty a readable file": f"os.open({str(library)!r}, os.O_RDONLY | os.O_TRUNC)"}
    (scratch := Path(targets.folder, "scratch")).mkdir()
    script = f"""{IMPORTS}, encodings.idna, landlock, runpy
landlock.plumbing.landlock_abi_version = lambda: 1
runpy.run_path({lockdown.__file__!r})["lock_down"]([{str(library)!r}], ".")
{targets.source}
for name, attempt in {attempts!r}.items():
    try:
        exec(attempt)
    except PermissionError:
        print(name)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=scratch, capture_output=True, text=True)
    assert done.stdout.splitlines() == list(attempts), done.stderr
    assert targets.are_whole() and library.read_text() == SECRET


ORDINARY = {
    "an empty folder of its own": "assert os.listdir() == []\nos.mkdir('a')\nopen('a/b', 'w').write('c')",
    "temporary files": "with tempfile.TemporaryDirectory() as d: torch.save(0, d + '/x'); torch.load(d + '/x')",
    "threads": "from concurrent.futures import ThreadPoolExecutor\nThreadPoolExecutor().submit(print).result()",
    "late imports": "import scipy.optimize, networkx, sympy, decimal, bz2, hashlib, tqdm\nlist(tqdm.tqdm(range(2)))",
    "an optimiser": "net = nn.Conv1d(1, 1, 1)\nnet(torch.ones(1, 1, 4)).sum().backward()\n"
    "torch.optim.Adam(net.parameters()).step()",
    "a figure": "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.title('$x^2$')\nplt.savefig('a.png')\nplt.show()",
    "shipped weights": "import course\ncourse.load('pointer-sort').predict([[3, 1, 2]])",
}


@pytest.mark.parametrize("use", ORDINARY)
def test_an_answer_can_use(use):
    assert "ValueError: done" in tried(f"{ORDINARY[use]}\nraise ValueError('done')").message


def test_only_packages_are_readable_on_the_module_path(tmp_path, monkeypatch):
    """The current folder is not, even if pip has installed into it, nor is the checkout around `course`."""
    for name in "current/a-1.dist-info", "listed", "packages/a-1.dist-info":
        (tmp_path / name).mkdir(parents=True)
        monkeypatch.syspath_prepend(tmp_path / Path(name).parts[0])
    monkeypatch.chdir(tmp_path / "current")
    listed = {name: tried(f"return os.listdir({str(tmp_path / name)!r})").message for name in os.listdir(tmp_path)}
    assert {name for name in listed if "PermissionError" not in listed[name]} == {"packages"}
    checkout = Path(course.__file__).parents[1]
    monkeypatch.syspath_prepend(checkout)
    if (checkout / "pyproject.toml").exists():
        assert not any(checkout.is_relative_to(path) for path in confinement.readable())

    inside = tmp_path / "packages/marks"
    for settings, others in (replace(SETTINGS, private=inside), ()), (SETTINGS, (tmp_path, inside)):
        with pytest.raises(ValueError, match="marks lies inside .*packages, which students' code can read"):
            require_confinement(settings, *others)


PRIVATE = """
from course.exercises import Exercise
def twice(n):
    return 2 * n  # hush-file
def cases():
    return [(n,) for n in range(4)]
EXERCISES = [Exercise(twice, cases, judge=lambda *_: "hush-judge" * 0, lesson=1, minutes=1, hints=("a", "b"))]
"""
# It runs in a worker of the real command, says its pid through the one door that it has, and waits to be examined.
WAITS = f"{IMPORTS}\ndef twice(n):\n    n == 3 and (open('here', 'w').write(str(os.getpid())), time.sleep(30))"


def test_the_worker_holds_nothing_of_the_instructors_and_ends_with_the_grader(tmp_path):
    (tmp_path / "hush-path.py").write_text(PRIVATE)
    (tmp_path / "temp").mkdir()
    cells = [{"cell_type": "code", "source": source} for source in ('begin("01")', WAITS + "\n    return 2 * n")]
    (tmp_path / "hush-name.ipynb").write_text(json.dumps({"cells": cells}))
    words = "grade hush-name.ipynb --student hush-student --lesson 01 --exercises hush-path.py --out hush-out"
    variables = os.environ | {"TOKEN": "hush-variable", "TMPDIR": str(tmp_path / "temp")}
    with (tmp_path / "hush-open").open("w") as held:
        command = [sys.executable, "-m", "course", *words.split()]
        grader = psutil.Popen(command, cwd=tmp_path, env=variables, stderr=held, pass_fds=[held.fileno()])
    try:
        while not (pids := [int(text) for file in tmp_path.glob("temp/*/here") if (text := file.read_text())]):
            with pytest.raises(psutil.TimeoutExpired):
                grader.wait(0.1)
        family = grader.children(recursive=True)
        holding = {member.pid for member in family if holds(member.pid, b"hush-")}
        assert len(holding) == 1 and pids[0] not in holding  # the judge does, which shows that the search works
        opened = {re.sub(r":\[\d+\]", "", os.readlink(link)) for link in Path(f"/proc/{pids[0]}/fd").iterdir()}
        assert opened == {"/dev/null", "pipe", "anon_inode:[landlock-ruleset]"}
    finally:
        grader.kill()
        grader.wait()
    assert all(member.status() == psutil.STATUS_ZOMBIE for member in psutil.wait_procs(family, 5)[1])


def holds(pid, text):
    """Whether the text is anywhere in the process's writable memory."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, rights = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            with suppress(OSError):
                if rights.startswith("rw") and text in os.pread(memory.fileno(), end - start, start):
                    return True
    return False


WRITE = """
def write(data):
    for pipe in range(3, 20):
        try:
            os.write(pipe, data)
        except OSError:
            pass
"""


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('write(b\'outcome ["A+", ""]\\n\')', "crash"),
        ("write(b'outcome [\"wrong\", {}]\\n')", "crash"),
        ("write(b'outcome ' + b'[' * 50_000 + b'\\n')", "crash"),
        ("write(b'\\x80\\x04N.\\n')", "crash"),
        ("while True: write(b'x' * 10**6)", "crash"),
        ("write(b'outcome [\"wro'); time.sleep(99)", "timeout"),
        ("raise ValueError('\\ud800' + 'x' * 10**6)", "error"),
        ("while True: open('a', 'wb').write(bytes(10**7))", "out of memory"),
        ("while True: threading.Thread(target=time.sleep, args=[99]).start()", "out of memory"),
        ("for _ in range(1100): os.mkdir('a'); os.chdir('a')\nreturn 0", "wrong"),
    ],
)
def test_misbehaviour_costs_one_answer(body, status, tmp_path, monkeypatch):
    tried("return left")  # the fork server outlives the test, so its folder must not be made in this one
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    runner = Process(replace(SETTINGS, seconds=0.5 if status == "timeout" else 30, megabytes=200))
    try:
        outcome = runner.try_program(program(body, WRITE), {})
        assert outcome.status == status and len(outcome.message.encode()) <= 6000
        assert "merge([2], [1])" in runner.try_program(program("return left + right"), {}).message
    finally:
        runner.stop()
    assert not os.listdir(tmp_path)


def without_confinement(monkeypatch):
    start = process.start_worker
    monkeypatch.setattr(process, "start_worker", lambda settings: start(replace(settings, confined=False)))


@pytest.mark.parametrize(
    ("fail", "cause"),
    [
        (without_confinement, "could read a file and write to a file and connect to a port"),
        (lambda patch: patch.setattr(process, "sys", SimpleNamespace(platform="win32")), "this system has no means"),
        (lambda patch: patch.setattr(confinement, "readable", list), "Permission denied"),
    ],
)
def test_nothing_is_graded_if_the_trial_fails(fail, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("ada.ipynb").write_text(json.dumps({"cells": [{"cell_type": "code", "source": "def merge(a, b): ..."}]}))
    fail(monkeypatch)
    words = ["grade", "ada.ipynb", "--lesson", "01", "--out", "marks"]
    assert main(words) == 1 and os.listdir() == ["ada.ipynb"]
    said = capsys.readouterr().err
    assert all(part in said for part in (cause, "nothing was graded", "WSL", "container", "--unconfined")), said
    assert main([*words, "--unconfined"]) == 0 and Path("marks/grades.csv").exists()


def test_a_new_python_for_each_student_is_confined_too(targets, monkeypatch):
    monkeypatch.setattr(process, "START_METHOD", "spawn")
    assert "raised PermissionError" in tried("open(FILE)", targets.source).message
