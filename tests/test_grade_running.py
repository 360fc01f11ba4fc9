"""What the record tests cannot show, since they run each answer only once."""

import os
import signal
import sys
import threading
from pathlib import Path

import pytest
from handing_in import PRIVATE, add, column, grade, notebook, save

from course.cli import main
from course.teaching.grading.process import Process

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_reference_that_is_corrected_in_a_module_beside_the_file_marks_everyone_again():
    private = "from refs import times\n" + PRIVATE.replace("return 2 * x", "return times(x)")
    answers = {f"class/{n}x.ipynb": notebook(f"def double(x):\n    return {n} * x") for n in (2, 3)}
    save({"own/private.py": private, "own/refs.py": "def times(x): return x + x + x", **answers})
    grade("class", "--exercises", "own/private.py")
    assert column("double") == {"2x": "0", "3x": "2"}
    save({"own/refs.py": "def times(x): return x + x"})
    add("class/2x.ipynb", "--exercises", "own/private.py")
    assert column("double") == {"2x": "2", "3x": "0"}


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_ctrl_c_ends_an_endless_answer_and_records_nothing(monkeypatch, capsys):
    save({"class/ada.ipynb": notebook("def merge(a, b):\n    while True: pass")})
    converse, outcomes = Process.converse, []

    def interrupted(*arguments):
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        outcomes.append(converse(*arguments))  # which is not reached if the answer is killed
        return outcomes[-1]

    monkeypatch.setattr(Process, "converse", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert main(["grade", "class", "--lesson", "01", "--out", "marks"]) == 130
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not outcomes and "again" in capsys.readouterr().err and not Path("marks/grades.json").exists()
