"""Workspaces with cases to review, and verdicts on them."""

from curation_app.importing import import_cases
from curation_app.review.verdicts import Verdict, record
from curation_app.workspace import Workspace
from tests.conftest import case_record, write_lines
from tests.films import write_numbered


def team(folder, cases, videos=1, **review):
    """A workspace with this many cases on each video."""
    workspace = Workspace(folder / "workspace", create=True)
    (workspace.folder / "settings.toml").write_text(
        "[review]\n" + "".join(f"{name} = {value}\n" for name, value in review.items())
    )
    for video in range(videos):
        write_numbered(folder / f"{video}.mp4", [number / 2 for number in range(21 + video)])
    records = [
        case_record(f"c{video}-{case}", video=f"{video}.mp4") for video in range(videos) for case in range(cases)
    ]
    import_cases(workspace, write_lines(folder / "cases.jsonl", records))
    return workspace


def say(workspace, task, who="ann", **said):
    return record(workspace, who, Verdict(case=task["case"], version=task["version"], step=task["step"], said=said))


def review_well(workspace, task, who="ann"):
    if task["step"] == 1:
        return say(workspace, task, who, action="impression", decides=False, plausible=[0, 1])
    if task["step"] == 2:
        return say(workspace, task, who, action="answer", answer=2, only=True)
    return say(workspace, task, who, action="accept", evidence=task["spans"])
