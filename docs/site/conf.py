"""Sphinx settings for the book. `make site` gathers its pages in build/book and builds them with this file."""

import html
import json
import re
from collections.abc import Iterator
from pathlib import Path

import nbformat
from docutils import nodes
from sphinx.application import Sphinx

from course.teaching.address import Address
from course.teaching.render import render
from course.viz.explorables.export import publish
from course.viz.explorables.points import explore_points
from course.viz.style import bundle

SOURCES = Path(__file__).parents[2] / "solutions" / "src"
CONTENTS = """
```{toctree}
:caption: Lessons
:glob:
:hidden:
solutions/*
```
```{toctree}
:caption: Manual
:glob:
:hidden:
docs/*
CHANGELOG
```
"""
DOWNLOADS = """
{{download}}`Download the notebook <../notebooks/{name}.ipynb>` to do the exercises. On Colab, or wherever the course is
not installed, its first cell asks for {{download}}`the course's wheel <../{wheel}>`.
"""
FRONT = explore_points(*(f"pointer-{name}" for name in ("emst", "hull", "delaunay", "tsp")), "pair-emst")

project = html_title = "Sort and Span"
author = "the Sort and Span authors"
copyright = "the Sort and Span authors, under the MIT licence"
extensions = ["myst_nb"]
exclude_patterns = ["notebooks", "docs/site"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"
nb_render_markdown_format = "myst"  # the default has no tables
html_theme = "sphinx_book_theme"
html_theme_options = {"use_download_button": False, "navbar_persistent": []}
html_copy_source = False
html_static_path = ["book.css", "book.js", "../../build/mathjax/tex-svg.js", "../../build/vendor"]
html_css_files = ["book.css"]
html_js_files = [("book.js", {"defer": "defer"}), ("explorables/page.js", {"type": "module"})]
mathjax_path = "tex-svg.js"


def folded(cell: nbformat.NotebookNode, what: str) -> nbformat.NotebookNode:
    cell.metadata.tags = ["hide-input"]
    cell.metadata.mystnb = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}
    return cell


def widget(picture: str, alt: str, explorable: dict | None) -> str:
    """A widget's still picture. `page.js` replaces an explorable's with the live view."""
    image = f'<img src="data:image/png;base64,{picture}" alt="{html.escape(alt)}">'
    if explorable is None:
        return f'<div class="still">{image}<p>In the notebook, this picture has controls.</p></div>'
    line = "This picture comes alive when the book is on a web server, such as <code>make serve</code> starts."
    return f'<div class="still" data-explorable="{html.escape(json.dumps(explorable))}">{image}<p>{line}</p></div>'


def for_reading(name: str, text: str, wheel: str) -> str:
    """Each exercise appears blank, as the learner meets it, with its solution folded beneath."""
    blanks = {cell.id: cell for cell in render(SOURCES / f"{name}.py", False, Address()).cells}
    notebook, cells = nbformat.reads(text, as_version=4), []
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        for output in cell.get("outputs", []):
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                cell.metadata.mystnb = {"image": {"alt": alt}}
                if "text/html" in output.data:
                    output.data = {
                        "text/html": widget(output.data["image/png"], alt, output.metadata.get("explorable"))
                    }
        if "answer" in tags:
            cells += [nbformat.v4.new_code_cell(blanks[cell.id].source), folded(cell, "the solution")]
        elif "setup" in tags:
            cells.append(folded(cell, "the imports"))
        elif "install" not in tags and "check" not in tags and cell.source != "summary()":
            cells.append(cell)
    title, _, rest = cells[0].source.partition("\n")
    cells[0].source = f"{title}\n{DOWNLOADS.format(name=name, wheel=wheel)}{rest}"
    notebook.cells = cells
    return nbformat.writes(notebook)


def front_page(readme: str) -> str:
    """Here a lesson's title leads to its page, and the last column downloads the learner's notebook.

    The Points view takes the place of its recording.
    """
    live = widget(bundle(FRONT.picture, FRONT.alt)[0]["image/png"], FRONT.alt, FRONT.book)
    readme = re.sub(r"!\[[^]]*\]\(docs/points.gif\)", lambda _: live, readme)
    text = re.sub(r"\[(\d\d)\]\(solutions/(\S+)\)", r"{download}`\1 <notebooks/\2>`", readme)
    return text.replace("](notebooks/", "](solutions/").replace("| Worked |", "| Notebook |") + CONTENTS


def edit(app: Sphinx, page: str, source: list[str]) -> None:
    if page == "index":
        source[0] = front_page(source[0])
    elif page.startswith("solutions/"):
        source[0] = for_reading(Path(page).name, source[0], next(app.srcdir.glob("*.whl")).name)


def hide_from_search(app: Sphinx, tree: nodes.document) -> None:
    for cell in tree.findall(nodes.container):
        if "tag_hide-input" in cell["classes"]:
            cell["classes"].append("no-search")


def explorables(app: Sphinx) -> Iterator[dict]:
    for path in app.srcdir.glob("solutions/*.ipynb"):
        outputs = (output for cell in nbformat.read(path, as_version=4).cells for output in cell.get("outputs", []))
        yield from filter(None, (output.get("metadata", {}).get("explorable") for output in outputs))


def export(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        publish([FRONT.book, *explorables(app)], app.outdir / "_static/explorables")


def setup(app: Sphinx) -> None:
    app.connect("source-read", edit)
    app.connect("doctree-read", hide_from_search)
    app.connect("build-finished", export)
