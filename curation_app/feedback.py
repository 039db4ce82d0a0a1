"""The workspace's own prompts, and what review has taught."""

from collections import Counter
from pathlib import Path

from sqlalchemy import select

from curation_app.candidates import case_of
from curation_app.store.tables import CaseRow, State, VerdictRow
from curation_app.workspace import Workspace
from inference.errors import ReelproofError
from inference.prompts import as_data
from inference.whole_files import write_whole
from pipelines.mining.llm.wording import FEEDBACK, own_files

_EXAMPLES = 8


def copy_prompts(folder: Path) -> list[str]:
    """Write the prompts that the folder lacks, and return their names."""
    lacking = {name: text for name, text in sorted(own_files().items()) if not (folder / name).exists()}
    for name, text in lacking.items():
        write_whole(folder / name, text)
    return list(lacking)


def write_feedback(workspace: Workspace, folder: Path) -> None:
    """It is a file, and not read from the store at each call, so that reviews made during a run change no request."""
    with workspace.read() as session:
        latest = select(CaseRow).order_by(CaseRow.id.desc()).limit(_EXAMPLES)
        accepted = [case_of(row) for row in session.scalars(latest.where(CaseRow.state == State.ACCEPTED))]
        rejections = (
            select(CaseRow, VerdictRow.said).join(VerdictRow).where(VerdictRow.said["action"].as_string() == "reject")
        )
        rejected = [
            (row.record["question"], said) for row, said in session.execute(rejections.order_by(VerdictRow.id.desc()))
        ]
    if not accepted and not rejected:
        raise ReelproofError("No case has been accepted or rejected yet, so there is nothing to learn from.")
    sections = {
        "Reviewers accepted these questions. Write others as good, and do not repeat them:": [
            {"question": case.question, "answer": case.key_text} for case in accepted
        ],
        "Reviewers rejected these. Avoid their faults:": [
            {"question": question, "reason": said["reason"], "note": said["note"]}
            for question, said in rejected[:_EXAMPLES]
        ],
        "How often they gave each reason for rejecting:": [
            {"reason": reason, "times": times}
            for reason, times in Counter(said["reason"] for _, said in rejected).most_common(_EXAMPLES)
        ],
    }
    text = "\n\n".join(f"{heading}\n{as_data(records)}" for heading, records in sections.items() if records)
    write_whole(folder / FEEDBACK, text + "\n")
