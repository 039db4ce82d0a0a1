"""The stages of an S-MME set: describing a video's events, and mining them."""

from collections import Counter

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from curation_app.candidates import store_mined, under_review
from curation_app.jobs.work import Done, Work, count, count_kept
from curation_app.store.tables import VideoRow
from pipelines.describing import descriptions
from pipelines.events import find_events
from pipelines.mining import timeline
from pipelines.mining.llm import miner as llm
from pipelines.mining.llm.finishing import Mined, require_questions
from pipelines.mining.llm.notes import Notes, notes_from, take_notes
from pipelines.mining.llm.repair import Workshop


def describe(work: Work) -> Done:
    footage, model = work.film.footage, work.chats[work.settings.models.describing]
    events = find_events(footage.shots, footage.vectors, footage.filler)
    told: descriptions.Timeline | Notes
    if work.settings.models.describes_freely:
        told = take_notes(work.film, events, model, work.settings.wording, work.progress)
    else:
        told = descriptions.describe(footage, events, model, work.progress)
    counts = {"events": len(events), "described": len(told.descriptions), "unused": Counter(told.unused.values())}
    return Done(TypeAdapter(type(told)).dump_python(told, mode="json"), lambda _, video: count(video, counts))


def mine(work: Work) -> Done:
    by_llm = work.settings.models.mining is not None
    mined = _by_llm(work) if by_llm else Mined(timeline.mine(work.film.footage, _timeline(work), work.source), [])

    def store(session: Session, video: VideoRow) -> None:
        store_mined(session, video.id, mined.candidates)
        count_kept(session, video)
        count(video, {"miner": "llm" if by_llm else "timeline", "unusable": Counter(mined.problems)})

    return Done({"candidates": len(mined.candidates)}, store)


def _by_llm(work: Work) -> Mined:
    settings = work.settings
    if settings.models.describes_freely:
        notes = TypeAdapter(Notes).validate_python(work.result("describe"))
    else:
        notes = notes_from(_timeline(work), work.film)
    with work.workspace.read() as session:
        reviewed = under_review(session, work.row.id)
    workshop, embed = Workshop(work.film, work.source, work.crew, settings.wording), work.models.sentences.of_texts
    mined = llm.mine(workshop, notes.descriptions, settings.questions.per_family, embed, reviewed, work.progress)
    work.models.forget(work.row.sha256)
    require_questions([mined], work.crew.miner.name)
    return mined


def _timeline(work: Work) -> descriptions.Timeline:
    return TypeAdapter(descriptions.Timeline).validate_python(work.result("describe"))
