"""A workspace's event descriptions, as captions to warm a memory up on."""

from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import select

from curation_app.store.tables import ResultRow, VideoRow
from curation_app.workspace import Workspace
from inference.cases import Case
from inference.prompts import template
from pipelines.describing.descriptions import Description, Timeline
from pipelines.mining.llm.notes import Note, Notes


def captions_in(workspace: Workspace) -> list[Case]:
    """A video that has been released in a test or validation split gives none."""
    query = select(VideoRow, ResultRow.value).join(ResultRow).where(ResultRow.stage == "describe")
    with workspace.read() as session:
        return [
            Case(
                id=f"{video.sha256}-{number}",
                kind="qa",
                video=video.name,
                video_sha256=video.sha256,
                window=told.span,
                question=template("inference.detective", "caption"),
                answer_text=told.text,
            )
            for video, value in session.execute(query.order_by(VideoRow.sha256))
            if video.split in (None, "train")
            for number, told in enumerate(_described(value))
        ]


def _described(result: object) -> Sequence[Description | Note]:
    told: Timeline | Notes = TypeAdapter(Timeline | Notes).validate_python(result)
    return told.descriptions
