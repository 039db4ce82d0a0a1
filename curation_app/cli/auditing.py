"""`release audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation_app.cli import eval_options as shared
from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, Draft, Resplit, Shares, Videos, WorkspaceFolder
from curation_app.cli.output import note, plural, print_json, print_table
from inference.errors import ReelproofError

if TYPE_CHECKING:
    from inference.audit.findings import Subject
    from inference.evaluation.metrics import Marked


def audit(
    datasets: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[DATASET...]",
            help="A release, case file, sheet or benchmark's file; of several, each is a split. [default: what export"
            " would write]",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the page.")] = Path("audit.html"),
    format_: shared.Format = None,
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Also ask this model, local or hosted, the questions alone.")
    ] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="A server for an openai: model.")] = None,
    videos: Videos = None,
    draft: Draft = False,
    splits: Shares = None,
    resplit: Resplit = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Find bias, repeats, leaks and faulty evidence in any dataset. It needs no videos."""
    from inference.audit import auditing
    from inference.audit.page import render_audit
    from inference.causes import listing
    from inference.whole_files import write_whole

    if datasets and (draft or splits or resplit):
        raise ReelproofError("--draft, --splits and --resplit are for the workspace's own cases. Leave out DATASET.")
    if datasets:
        finders = shared.finders(videos, workspace, subtitles=False)
        subject = auditing.open_subject(datasets, format_, lambda dataset: finders(dataset)[0])
    else:
        from curation_app.releases.contents import Choice, gather
        from curation_app.releases.splits import read_shares
        from curation_app.workspace import Workspace

        subject = gather(Workspace(workspace), Choice(draft, read_shares(splits), resplit)).subject()
    out = _page_place(out)
    found = auditing.audit(subject, _asked_blind(subject, model, url, out) if model else None)
    write_whole(out, render_audit(found, subject))
    if as_json:
        print_json(found.model_dump())
    else:
        rows = [("FLAW" * each.flaw, each.title, each.summary) for each in found.findings]
        print_table(("", "", ""), rows + [("", "Not checked", gap) for gap in found.not_checked], text_columns=(1, 2))
    if found.skipped:
        note(f"These could not be read:\n{listing(found.skipped)}", "yellow")
    note(f"Found {plural(len(found.flaws), 'flaw')}. The page, with each finding's cases, is {out}")


def _page_place(out: Path) -> Path:
    """Inside a release it would be an extra file, and could show answers that are held back."""
    from inference.manifests import manifest_of

    page = out if out.suffix.lower() in {".html", ".htm"} else out / "audit.html"
    if page != out and out.is_file():
        raise ReelproofError(f"--out takes a folder, or a name that ends in .html; not {out}.")
    folder = page.resolve().parent
    if folder.is_dir() and manifest_of(folder):
        return folder.with_name(f"{folder.name}-{page.name}")
    return page


def _asked_blind(subject: "Subject", model: str, url: str | None, page: Path) -> tuple[str, list["Marked"]]:
    """The run is kept beside the page, so that it can be resumed and is paid for once."""
    from inference.datasets import Dataset
    from inference.fingerprints import fingerprint

    if not subject.keyed:
        raise ReelproofError("No case has a key among options, so a model's answers could not be marked.")
    cases = [case.model_copy(update={"kind": "qa"}) for case in subject.keyed]
    out = page.with_name(f"{page.stem}-question-only-{fingerprint(model, url, [case.digest() for case in cases])[:8]}")
    settings = {"model": model, "url": url, "view": "question"}
    with shared.evaluating(Dataset(out, cases), None, out, False, None, **settings) as evaluator:
        evaluator.fill([folder := evaluator.folder(out, None, None)])
        return model, evaluator.finish(folder)[1]
