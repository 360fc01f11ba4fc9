"""Scores as a table: in a terminal, in a notebook and as a plot."""

import html
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Score = dict[str, Any]  # trial, metric, rows, value, low, high; then blind, untrained, untrained_best and published
SHARES = ("right", "valid", "recall")  # a metric with one of these words in its name is a share


def is_share(metric: str, each: Tensor) -> bool:
    named = any(word in metric for word in SHARES) and not ((each < 0) | (each > 1)).any()
    return each.dtype == torch.bool or named


def find_score(scores: list[Score], metric: str, trial: str | None = None, network: str | None = None) -> Score:
    """The first score for `metric`, in the trial with this label and of the network with this name if given."""
    for score in scores:
        if score["metric"] == metric and trial in (None, score["trial"]) and network in (None, score.get("network")):
            return score
    known = "; ".join(dict.fromkeys(f"{score['metric']} ({score['trial']})" for score in scores))
    whose = f" of {network}" if network else ""
    raise ValueError(f"there is no score{whose} for {metric} ({trial or 'any trial'}); there are: {known}")


def figure_text(metric: str, number: float | None, share: bool | None = None) -> str:
    """A share as a percentage, a ratio to four places, anything else to four digits, and no figure as a dash."""
    if number is None or math.isnan(number):
        return "-"
    if any(word in metric for word in SHARES) if share is None else share:
        return f"{number:.2%}"
    return f"{number:.4f}" if "ratio" in metric else f"{number:.4g}"


def table(rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table that also reads well as plain text. The first row is the header."""
    rows = [[" ".join(cell.replace("|", r"\|").splitlines()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def _cells(scores: list[Score]) -> list[Sequence[str]]:
    """A header and a row for each score, without the columns that nothing fills."""
    rows = [["Network", "Trial", "Metric", "Score", "95% interval", "Each seed", "Published", "Blind", "Untrained"]]
    rows[0] += ["Best untrained", "Note"]
    for score in scores:
        keys = "value", "low", "high", "published", "blind", "untrained", "untrained_best"
        numbers = [*map(score.get, keys), *score.get("seeds", [])]
        value, low, high, *rest = (figure_text(score["metric"], number, score.get("share")) for number in numbers)
        span, seeds = "-" if low == "-" else f"{low} to {high}", ", ".join(rest[4:]) or "-"
        names = [str(score.get(key, "-")) for key in ("network", "trial", "metric")]
        rows.append([*names, value, span, seeds, *rest[:4], score.get("note", "-")])
    return list(zip(*(column for column in zip(*rows) if set(column[1:]) != {"-"})))


def score_table(scores: list[Score]) -> str:
    return table(_cells(scores))


class Scores(list[Score]):
    """A list of scores, each a dict, that shows as a table."""

    def __repr__(self) -> str:
        return score_table(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        header, *rows = _cells(self)
        body = "".join(line("td", row) for row in rows)
        return (
            f'<table class="dataframe tex2jax_ignore"><thead>{line("th", header)}</thead><tbody>{body}</tbody></table>'
        )

    def find(self, metric: str, trial: str | None = None, network: str | None = None) -> Score:
        return find_score(self, metric, trial, network)

    def plot(self, *metrics: str) -> "Figure":
        """A panel for each of `metrics`, or for all. As a cell's last line, it shows itself."""
        from course.viz.scores import draw_scores  # imported late, since Matplotlib takes a while

        return draw_scores(self, [self.find(metric)["metric"] for metric in metrics])
