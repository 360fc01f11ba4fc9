"""A folder of marks through a term: more work, the instructor's edits, and commands that are stopped."""

import json
import shutil
import threading
import zipfile
from pathlib import Path

import pytest
from handing_in import (
    BLANK,
    DOUBLE,
    MERGE,
    PRIVATE,
    STORED,
    WRONG,
    add,
    column,
    edit,
    grade,
    notebook,
    remember_outcomes,
    save,
    snapshot,
    uploaded,
    write,
    zipped,
)

from course.cli import main
from course.teaching.grading import marking, process, report, submissions

ADA, BO = "byronada_1815", "libo_1817"
DOWNLOAD = {f"download/{ADA}_901_a.ipynb": notebook(MERGE), f"download/{BO}_902_a.ipynb": notebook(WRONG)}
PRIVATELY = ["--exercises", "private.py"]
REQUIRE_CONFINEMENT = process.require_confinement


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    remember_outcomes(monkeypatch)
    save({**DOWNLOAD, "right.ipynb": notebook(MERGE), "blank.ipynb": notebook(BLANK), "private.py": PRIVATE})


def page(name):
    return Path("marks", name).read_text("utf-8")


def test_a_row_that_is_typed_in_needs_only_a_name_and_a_score_and_an_odd_score_is_named(capsys):
    rows = grade("download")
    write([*rows.values(), {"student": "on paper", "score": 70}])
    assert add("download")["on paper"]["max_score"] == "5"
    assert uploaded()["on paper"] == "70" and "above the maximum: on paper has 70" in capsys.readouterr().out


@pytest.mark.parametrize("way", ["download", "by name"])
def test_right_then_blank_then_right_again(way, capsys):
    grade("download")
    for source, score in [(BLANK, "0"), (MERGE, "1")]:
        save({f"download/{ADA}_901_a.ipynb": notebook(source), "mail.ipynb": notebook(source)})
        capsys.readouterr()
        assert add(*(["download"] if way == "download" else ["mail.ipynb", "--student", ADA]))[ADA]["score"] == score
        assert (f"FELL: {ADA} from 1 of 5 to 0 of 5\n" in capsys.readouterr().out) == (score == "0")
        assert f"{score} of 5" in page(f"feedback/{ADA}.html")
    assert any("not written" in path.read_text("utf-8") for path in Path("marks/earlier").iterdir())


@pytest.mark.parametrize("later", [["right.ipynb", "--student", BO], ["since"], ["since", "--late"]])
def test_the_old_download_does_not_undo_later_work(later, capsys):
    save({f"since/{BO}.ipynb": notebook(MERGE)})
    grade("download")
    add(*later)
    assert add("download")[BO]["score"] == "1" and f"{BO}: keeps 1, since later work" in capsys.readouterr().out
    assert add(f"download/{BO}_902_a.ipynb", "--student", BO)[BO]["score"] == "0"


def test_a_file_that_cannot_be_marked_takes_no_mark_away(capsys):
    grade("download")
    save({"mail.ipynb": "damaged"})
    assert add("mail.ipynb", "--student", ADA)[ADA]["score"] == "1" and "keeps 1" in capsys.readouterr().out
    assert "it is damaged" in page(f"earlier/{ADA}-2.html")


@pytest.mark.parametrize("copy", ["01_a.before-update-{}.ipynb", "01_a ({}).ipynb", "{}/01_a.ipynb"])
def test_backups_and_copies_do_not_hide_the_notebook(copy):
    save({f"class/ada/{copy.format(n)}": notebook(BLANK, f"n = {n}") for n in range(1, 4)})
    save({"class/ada/01_a.ipynb": notebook(MERGE), "class/bo.ipynb": notebook(MERGE)})
    assert [row["score"] for row in grade("class").values()] == ["1", "1"]


def test_too_many_notebooks_are_named(monkeypatch):
    monkeypatch.setattr(marking, "MAX_GRADED", 2)
    save({f"ada/{n}.ipynb": notebook(BLANK, f"n = {n}") for n in range(3)})
    assert grade("ada", "--student", "ada")["ada"]["status"] == "several notebooks; too many notebooks"
    assert "2.ipynb was not graded" in page("feedback/ada.html")


def test_zips_that_are_large_nested_or_damaged(monkeypatch):
    monkeypatch.setattr(submissions, "MAX_ZIPPED", 60_000_000)
    inner = zipped({"01.ipynb": notebook(MERGE)})
    large = zipped({"data.bin": bytes(51_000_000), "01.ipynb": notebook(MERGE)}, zipfile.ZIP_STORED)
    files = {"large.zip": large, "nested.zip": zipped({"a.zip": zipped({"b.zip": inner})}), "torn.zip": inner[:-30]}
    files["endless.zip"] = zipped({f"{n}.zip": zipped({}) for n in range(submissions.MAX_ZIPS)})
    save({"class.zip": zipped(files | {"huge/a.zip": large, "huge/b.zip": large + bytes(1)})})
    grade("class.zip")
    assert column("score") == {"endless": "0", "huge": "1", "large": "1", "nested": "1", "torn": "0"}
    assert "cannot be opened as a zip" in page("feedback/torn.html")
    assert "only 20 zips" in page("feedback/endless.html") and "60 MB in all" in page("feedback/huge.html")


def test_a_forgotten_late_is_recorded():
    grade("download")
    for words in (["right.ipynb", "--student", "Cy"], [f"download/{BO}_902_a.ipynb"]):
        add(*words)
        add(*words, "--late")
    add("download")
    assert column("late") == {ADA: "", "Cy": "yes", BO: "yes"} and "handed in late" in page("feedback/Cy.html")


def test_changed_points_count_for_the_whole_class():
    save({f"download/{ADA}_901_a.ipynb": notebook(MERGE, DOUBLE)})
    assert grade("download", *PRIVATELY)[ADA]["score"] == "3"
    save({"private.py": PRIVATE.replace("points=2", "points=4")})
    add(f"download/{BO}_902_a.ipynb", *PRIVATELY)
    assert (column("score"), column("max_score")) == ({ADA: "5", BO: "0"}, {ADA: "9", BO: "9"})
    save({"private.py": PRIVATE.replace("2 * x", "3 * x")})
    assert add(f"download/{BO}_902_a.ipynb", *PRIVATELY)[ADA]["score"] == "1"


def test_forgotten_exercises_lead_to_a_command_that_works(capsys):
    save({f"download/{ADA}_901_a.ipynb": notebook(MERGE, DOUBLE), "mail.ipynb": notebook(WRONG, DOUBLE)})
    grade("download")
    add("mail.ipynb", "--student", "Cy")
    assert main(["gradebook", "marks", "--out", "upload.csv"]) == 1 and not Path("upload.csv").exists()
    said = capsys.readouterr()
    command = said.err.split("`")[1]
    assert command in said.out
    assert main(command.replace("SUBMISSIONS", "download").replace("FILE", "private.py").split()[1:]) == 0
    assert uploaded() == {ADA: "3", "Cy": "2", BO: "0"}
    assert main(["grade", "download", "--lesson", "01", "--out", "marks", "--add"]) == 1
    assert "with the private exercises double; give --exercises" in capsys.readouterr().err


def test_an_exercise_that_a_student_made_up_can_be_struck_out():
    save({f"download/{ADA}_901_a.ipynb": notebook(MERGE, DOUBLE)})
    assert grade("download")[ADA]["status"] == "not marked: double"
    save({"many.ipynb": notebook(MERGE, *(f'check_examples("a{n:0200}")' for n in range(1000)))})
    add("many.ipynb", "--student", ADA)
    edit(ADA, status="ok")
    assert uploaded() == {ADA: "1", BO: "0"}


@pytest.mark.parametrize("again", [["download"], ["right.ipynb", "--student", "bo@example.edu"]])
def test_a_renamed_student_hands_in_again(again):
    grade("download")
    edit(BO, student="bo@example.edu")
    save({f"download/{BO}_902_a.ipynb": notebook(MERGE)})
    add(*again)
    assert uploaded() == {"bo@example.edu": "1", ADA: "1"}


def test_an_edit_stands_until_the_answers_change(capsys):
    grade("download")
    edit(ADA, score="0,5", note="007")
    for same in (MERGE + "\n", "# mine\n" + MERGE):
        save({f"download/{ADA}_901_a.ipynb": notebook(same, "scratch = 1")})
        assert add("download")[ADA]["score"] == "0.5"
    assert "0.5 of 5" in page(f"feedback/{ADA}.html") and "The grader's was 1" in page(f"feedback/{ADA}.html")
    row = add("blank.ipynb", "--student", ADA)[ADA]
    assert (row["score"], row["note"]) == ("0", "007") and "in place of 0.5" in capsys.readouterr().out


def test_an_edit_can_be_taken_back_and_gradebook_remakes_the_pages():
    grade("download")
    before = snapshot()
    edit(ADA, score="4", note="oral")
    saved = snapshot()["grades.csv"]
    assert uploaded()[ADA] == "4" and "4 of 5" in page(f"feedback/{ADA}.html") and snapshot()["grades.csv"] == saved
    save({"marks/grades.csv": before["grades.csv"]})
    assert uploaded()[ADA] == "1" and page(f"feedback/{ADA}.html").encode() == before[f"feedback/{ADA}.html"]
    assert "note" not in add("download")[ADA]


def test_rows_deleted_typed_in_copied_and_sorted(capsys):
    rows = grade("download")
    typed = {"student": "=Di", "score": "3", "max_score": "5", "status": "oral"}
    write([typed, rows[BO] | {"student": "Ed", "score": "2"}, rows[BO], {"score": "2.5"}], separator=";")
    add("download")
    assert column("score") == {"'=Di": "3", "Ed": "2", BO: "0"} and f"{ADA}: stays out" in capsys.readouterr().out
    add("right.ipynb", "--student", ADA)
    add("right.ipynb", "--student", "Ed")
    assert column("score") == {"'=Di": "3", ADA: "1", "Ed": "1", BO: "0"}


def test_a_spreadsheet_left_open_saves_its_edits_and_undoes_nothing():
    rows = grade("download")
    add("right.ipynb", "--student", BO)
    add("right.ipynb", "--student", "Cy")
    write([rows[ADA] | {"score": "4"}, rows[BO] | {"note": "ill"}])
    assert uploaded() == {ADA: "4", "Cy": "1", BO: "1"} and column("note")[BO] == "ill"


def test_an_edit_saved_while_the_pages_are_written_is_kept(monkeypatch):
    grade("download")
    real, waiting = report.pages, ["4"]

    def pages(*arguments):
        if waiting:
            edit(ADA, score=waiting.pop())
        return real(*arguments)

    monkeypatch.setattr(report, "pages", pages)
    add("right.ipynb", "--student", BO)
    assert column("score") == {ADA: "4", BO: "1"}


def test_the_column_row_may_be_deleted(capsys):
    rows = [{title: row[title] for title in row if title != "row"} for row in grade("download").values()]
    write([rows[0], rows[1] | {"student": "bo@example.edu"}])
    assert main(["gradebook", "marks", "--out", "upload.csv"]) == 1
    assert f"a new name for {BO}" in capsys.readouterr().err
    write([rows[0] | {"score": "4"}, rows[1]])
    assert add("right.ipynb", "--student", BO)[ADA]["score"] == "4" and all(column("row").values())


def test_more_time_is_remembered_and_an_answer_is_tried_again(monkeypatch):
    real = marking.mark_notebook

    def slow(programs, settings):
        answers = real(programs, settings)
        return answers if settings.seconds >= 60 else answers | {"merge": answers["merge"] | {"status": "timeout"}}

    monkeypatch.setattr(marking, "mark_notebook", slow)
    assert grade("right.ipynb")["right"]["status"] == "timeout: merge"
    assert add("right.ipynb", "--seconds", "60")["right"]["score"] == "1"
    assert add("blank.ipynb")["blank"]["status"] == "ok"
    assert add("right.ipynb", "--seconds", "30")["right"]["score"] == "1"


def test_a_second_command_waits_its_turn(monkeypatch):
    grade("download")
    second = threading.Thread(target=add, args=["right.ipynb", "--student", "Di"])
    waiting, real = threading.Event(), report.pages

    def pages(*arguments):
        """The first command has read the folder, and has not finished writing it."""
        if second.ident is None:
            second.start()
            assert waiting.wait(60)
        return real(*arguments)

    monkeypatch.setattr(report, "pages", pages)
    monkeypatch.setattr("course.teaching.grading.folder.say", lambda text: waiting.set())
    add("blank.ipynb", "--student", "Cy")
    second.join()
    assert column("score") == {ADA: "1", "Cy": "0", "Di": "1", BO: "0"}


def test_nothing_is_graded_or_written_without_confinement(monkeypatch, capsys):
    monkeypatch.setattr(process, "require_confinement", REQUIRE_CONFINEMENT)
    monkeypatch.setattr(process, "trial_fault", lambda settings: "it got through")
    assert main(["grade", "download", "--lesson", "01", "--out", "marks"]) == 1
    assert "--unconfined" in capsys.readouterr().err and not Path("marks").exists()
    assert grade("download", "--unconfined")[ADA]["score"] == "1"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["right.ipynb", "--lesson", "02"], "holds the marks of lesson 01"),
        (["right.ipynb", "--seed", "5"], "was marked on seed 0"),
        (["right.ipynb", "--edition", "9"], "--edition should be from 1 to"),
        (["right.ipynb", "--out", "download"], "not a folder that `course grade` wrote"),
        (["right.ipynb", "--student", "Ada Byron"], 'pass --student "byronada_1815"'),
        (["right.ipynb", "--student", "1815"], 'pass --student "byronada_1815"'),
        (["right.ipynb", "--student", " "], "should be a name"),
        (["01_merge_sort.ipynb"], "does not say whose work this is"),
        (["download", "--student", "Cy"], "an export of 2 students"),
        (["wrapped.zip"], "holds a whole class's download"),
    ],
)
def test_refusals_change_nothing(words, complaint, capsys):
    shutil.copytree(STORED / "marks-1", "marks")
    save({"01_merge_sort.ipynb": "", "wrapped.zip": zipped({"submissions.zip": zipped(DOWNLOAD)})})
    before = snapshot()
    assert main(["grade", "--lesson", "01", "--out", "marks", "--add", *words]) == 1
    assert complaint in capsys.readouterr().err and snapshot() == before


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        ("grades.csv", '1815",1', '1815",one', f"the score of {ADA} should be a number"),
        ("grades.csv", BO, ADA, f"two rows for {ADA}"),
        ("grades.csv", "late", "score", "two columns named score"),
        ("grades.csv", "r1-", "r2-", "newer than grades.json"),
        ("grades.json", '"format": 2', '"format": 3', "update the course"),
        ("grades.json", '"hand_ins"', '"other"', "grades.json is damaged"),
        ("grades.json", "}", "", "grades.json is damaged"),
    ],
)
def test_a_damaged_folder_is_left_alone(file, old, new, complaint, capsys):
    grade("download")
    save({f"marks/{file}": page(file).replace(old, new)})
    before = snapshot()
    assert main(["grade", "blank.ipynb", "--lesson", "01", "--out", "marks", "--add"]) == 1
    assert complaint in capsys.readouterr().err and snapshot() == before


def test_the_record_is_only_added_to_and_names_no_path_of_this_machine(tmp_path):
    grade(str(tmp_path / "download"), "--exercises", str(tmp_path / "private.py"))
    first = json.loads(page("grades.json"))
    edit(ADA, score="4")
    add("blank.ipynb", "--student", ADA, *PRIVATELY)
    second = json.loads(page("grades.json"))
    assert second["rounds"][:1] == first["rounds"] and [c["cells"] for c in second["changes"]] == [{"score": 4}]
    assert tmp_path.name not in page("grades.json")
