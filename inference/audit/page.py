"""An audit as one HTML file, with no script and nothing to fetch."""

from importlib.resources import files

import jinja2

from inference.audit.evidence import FRAMES
from inference.audit.findings import Audit, Finding, Subject
from inference.evaluation.plots import Series, bar_plot
from inference.evaluation.report import percent

_IN_FULL = 100


def render_audit(audit: Audit, subject: Subject) -> str:
    template: jinja2.Template = jinja2.Template(
        (files(__package__) / "page.html").read_text("utf-8"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    return template.render(
        audit=audit,
        findings=sorted(audit.findings, key=lambda finding: not finding.flaw),
        cases={case.id: case for case in subject.cases},
        plot=_plot,
        percent=percent,
        in_full=_IN_FULL,
        style=(files("inference.evaluation.report") / "page.css").read_text("utf-8"),
    )


def _plot(finding: Finding) -> str | None:
    figures = finding.figures
    if finding.check == "key_position":
        return bar_plot(list(figures), [Series("Key", list(figures.values()))], y_label="Cases with this key")
    if finding.check == "evidence_missed":
        names = {"some": "A span is missed", "all": "Every span is missed"}
        series = [Series(name, [figures[f"{part}_{count}"] for count in FRAMES]) for part, name in names.items()]
        return bar_plot([f"{count} frames" for count in FRAMES], series, y_label="Cases")
    return None
