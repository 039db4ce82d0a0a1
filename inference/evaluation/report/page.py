"""One run as one HTML file that asks the network for nothing."""

from collections.abc import Sequence
from importlib.resources import files
from statistics import fmean
from types import MappingProxyType

from pydantic_core import to_json

from inference.evaluation.metrics import Marked, Scores
from inference.evaluation.naming import method_name, settings_of
from inference.evaluation.paper_table import paper_row
from inference.evaluation.predictions import Run
from inference.evaluation.report import charts, summary
from inference.evaluation.report.case_data import CaseData, Pictures


def render_report(
    dataset_name: str, run: Run, scores: Scores, marked: Sequence[Marked], pictures: Pictures = MappingProxyType({})
) -> str:
    import jinja2

    def source(name: str) -> str:
        return files(__package__).joinpath(name).read_text(encoding="utf-8")

    cases = CaseData(marked, pictures)
    page: jinja2.Template = jinja2.Template(
        source("page.html"), autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    return page.render(
        dataset=dataset_name,
        run=run,
        method=method_name(run),
        record=settings_of(run),
        warnings=summary.run_warnings(run, marked),
        scores=scores,
        paper_row=paper_row(scores, marked),
        by_share_seen={name: _seen_row(group) for name, group in cases.by_share_seen.items() if group},
        summary=summary,
        percent=summary.percent,
        charts=charts,
        clear_plots=charts.clear_plots(run, marked),
        style=source("page.css"),
        script="\n".join(map(source, ("timeline.js", "case.js", "browser.js"))),
        # With no "<" in it, nothing in the data can end its script element.
        data=to_json(cases.document(), inf_nan_mode="null").replace(b"<", rb"\u003c").decode(),
    )


def _seen_row(group: Sequence[Marked]) -> tuple[int, float, float | None]:
    errors = [each.took_shortcut for each in group if each.case.kind == "smme"]
    return len(group), fmean(each.right for each in group), fmean(errors) if errors else None
