import csv
import io
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from inference.evaluation.plots import Series, bar_plot, line_plot
from inference.evaluation.tabulating import Table

AWKWARD = st.text("ab_*|\\`<>[]()&;#~$%{}^=+-@!\"', \n\t", max_size=12)
FRACTIONS = st.lists(st.none() | st.integers(0, 1000).map(lambda each: each / 1000), min_size=3, max_size=3)


def shapes(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


@given(st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=4))
def test_markdown_shows_each_cell_as_it_was_written(rows):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(Table(["A", "B"], rows).markdown())
    cells = list(ElementTree.fromstring(page).iter("td"))
    assert [(cell.text or "", len(cell)) for cell in cells] == [(" ".join(it.split()), 0) for row in rows for it in row]


def test_csv_keeps_numbers_and_runs_no_formula():
    rows = [["=1+1", -0.5], [" @SUM(A1)", "+3.2"], ['-2+3,"x"\ny', None]]
    assert list(csv.reader(io.StringIO(Table(["Run", ("Visual", "Acc.")], rows, ["A note"]).csv()))) == [
        ["Run", "Visual Acc."],
        ["'=1+1", "-0.5"],
        ["'@SUM(A1)", "+3.2"],
        ['\'-2+3,"x" y', ""],
    ]


def test_latex_groups_headings_and_escapes_text():
    rows = [[r"[a_b] --x \input{f} & 5%", "-1.0 (-2.0 to 0.5)", "<0.001"]]
    assert Table(["Run", ("Visual", "Acc.↑"), ("Visual", "p")], rows, ["One\nline"]).latex().split("\n") == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r" & \multicolumn{2}{c}{Visual} \\",
        r"\cmidrule(lr){2-3}",
        r"Run & Acc.$\uparrow$ & p \\",
        r"\midrule",
        r"{[}a\_b{]} -{}-x \textbackslash{}input\{f\} \& 5\% & $-$1.0 ($-$2.0 to 0.5) & \textless{}0.001 \\",
        r"\bottomrule",
        r"\end{tabular}",
        "% One line",
        "",
    ]


def test_bars_and_whiskers_stand_at_their_values_on_the_axis():
    svg = bar_plot(["a", "b", "c"], [Series("Accuracy", [0.2, None, 0.5], [(0.1, 0.4), None, None])])
    axis = {text.text: float(text.get("y")) - 4 for text in shapes(svg, "text")}
    bars = [(float(bar.get("y")), float(bar.get("y")) + float(bar.get("height"))) for bar in shapes(svg, "rect")[1:]]
    assert bars == [(axis["20%"], axis["0%"]), (axis["50%"], axis["0%"])]
    assert tuple(map(float, re.search(r" ([\d.]+)h6m-3 0V([\d.]+)", svg).groups())) == (axis["10%"], axis["40%"])


def test_a_line_runs_in_order_of_x_and_doublings_are_even_on_a_log_axis():
    svg = line_plot([64, 16, 32], [Series("CLEAR", [0.4, 0.2, 0.3], [(0.3, 0.5), (0.1, 0.3), (0.2, 0.4)])], log_x=True)
    (x1, y1), (x2, y2), (x3, y3) = (
        map(float, it.split(",")) for it in shapes(svg, "polyline")[0].get("points").split()
    )
    assert x2 - x1 == pytest.approx(x3 - x2) and x1 < x2 and y1 > y2 > y3
    assert len(shapes(svg, "polygon")) == 1


@given(st.lists(st.builds(Series, st.text(max_size=80), FRACTIONS), max_size=10), st.text(), st.booleans())
def test_any_plot_is_well_formed_and_keeps_its_text_on_the_page(series, title, percent):
    for svg in (
        bar_plot(["<b>", "&", title], series, title=title, percent=percent),
        line_plot([0, 0.15, 0.15], series, title=title, percent=percent, level=("</svg>", 0.15)),
    ):
        height = float(ElementTree.fromstring(svg).get("height"))
        assert all(0 < float(text.get("y")) < height and not len(text) for text in shapes(svg, "text"))
