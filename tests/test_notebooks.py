"""What holds for every lesson. nbval runs the notebooks themselves."""

import importlib
import re
from collections import Counter
from pathlib import Path

import pytest
from shortened import shortened

from course.exercises import lesson_exercises, lessons
from course.teaching.address import Address
from course.teaching.execute import WIDGET_VIEW, execute, faults, figures, outputs
from course.teaching.notebooks import read, tagged
from course.teaching.render import WIDTH, destination, render

ROOT = Path(__file__).parents[1]
SOURCES = sorted(ROOT.glob("solutions/src/[0-9][0-9]_*.py"))
TRAINING = [path for path in SOURCES if re.search(r"^(?!assert)[^#\n]*\b(fit|train)\(", path.read_text("utf-8"), re.M)]
every_lesson = pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)


def code(source, worked):
    return "\n".join(cell.source for cell in render(source, worked, Address()).cells if cell.cell_type == "code")


def test_exercise_names_are_unique():
    names = Counter(exercise.name for lesson in lessons() for exercise in lesson_exercises(lesson))
    assert names and [name for name, count in names.items() if count > 1] == []


@every_lesson
def test_its_checks_are_tested(source):
    number = source.name[:2]
    text = (ROOT / f"tests/lessons/test_{number}.py").read_text("utf-8")
    assert re.search(rf'^TestAnswers = answer_tests\(\s*"{number}"', text, re.M)


@every_lesson
def test_the_worked_notebook_reads_without_a_kernel(source):
    notebook = read(destination(source, worked=True))
    assert faults(notebook) == []
    assert figures(notebook)
    assert "widgets" not in notebook.metadata
    assert not any("execution" in cell.metadata for cell in notebook.cells)
    for output in outputs(notebook):
        assert output.output_type != "error" and output.get("name") != "stderr"
        assert WIDGET_VIEW not in output.get("data", {})


@every_lesson
def test_no_cell_needs_scrolling(source):
    for cell in render(source, True, Address()).cells:
        if cell.cell_type == "code":
            assert len(cell.source.splitlines()) <= (45 if cell.metadata.get("tags") else 30), cell.source


@every_lesson
def test_it_has_a_widget_and_ends_with_a_summary(source):
    text = code(source, False)
    assert re.search(r"\bexplore\w*\(", text) and "summary()" in text.rpartition("= check(")[2]


@every_lesson
def test_the_title_comes_first_and_the_set_up_is_short(source):
    notebook = render(source, False, Address())
    (install,), (setup,) = tagged(notebook, "install"), tagged(notebook, "setup")
    assert notebook.cells[0].source.startswith(f"# {source.name[:2]} · ")
    assert install.metadata.jupyter.source_hidden and install.metadata.cellView == "form"
    assert len(setup.source.splitlines()) <= 8
    assert set(re.findall(r"^from (course\S*)", setup.source, re.M)) == {f"course.lessons.lesson{source.name[:2]}"}
    assert 'device="auto"' in setup.source


@every_lesson
def test_the_opening_picture_shows_before_anything_is_run(source):
    notebook = read(destination(source, worked=False))
    (opening,) = tagged(notebook, "opening")
    assert figures(notebook) and list(outputs(notebook)) == opening.outputs
    assert notebook.cells.index(opening) < notebook.cells.index(tagged(notebook, "answer")[0])


@every_lesson
def test_a_reader_sees_no_assert_and_no_line_too_wide(source):
    lines = [line for worked in (False, True) for line in code(source, worked).splitlines()]
    assert [line for line in lines if re.match(r"\s*assert\b", line)] == []
    assert [line for line in lines if len(line) > WIDTH] == []


@every_lesson
def test_the_helpers_give_no_answer_away(source):
    helpers = importlib.import_module(f"course.lessons.lesson{source.name[:2]}")
    assert not {exercise.name for exercise in lesson_exercises(source.name[:2])} & set(helpers.__all__)


@pytest.mark.slow
@pytest.mark.parametrize("source", TRAINING, ids=lambda path: path.stem)
def test_the_full_recipe_runs_on_a_gpu_when_shortened(source):
    notebook = shortened(source)
    execute(notebook, claims=False)
    printed = "".join(output.get("text", "") for output in outputs(notebook))
    assert "exercises solved" in printed
    assert ("This run is kept in" in printed) == any("FULL = True" in cell.source for cell in tagged(notebook, "setup"))
