"""The stages that both kinds of set need."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from curation_app.candidates import case_of, store_probes, unprobed
from curation_app.jobs.work import Done, Work, count, load_vectors
from curation_app.store.tables import CaseRow, State, VideoRow
from inference.concurrently import for_each
from inference.video.playable import write_playable
from inference.whole_files import whole
from pipelines import ingest as ingesting
from pipelines import probing
from pipelines.footage import embed_frames

_SECONDS_A_PART = 300


def playable(work: Work) -> Done:
    with whole(work.file("playable")) as part:
        write_playable(work.video(), part, work.progress)
        work.path()
    return Done({}, lambda _, video: setattr(video, "playback", "copy"))


def ingest(work: Work) -> Done:
    with whole(work.file("ingest")) as part:
        shots = ingesting.ingest(work.video(), part, work.progress)
        work.path()
    return Done({"shots": [asdict(shot) for shot in shots]})


def embed(work: Work) -> Done:
    """In parts, so that an interruption of a long film loses little."""
    frames, path = ingesting.SampledFrames(work.file("ingest")), work.file("embed")
    length = len(frames)
    parts = {start: path.with_suffix(f".{start}.npz") for start in range(0, length, _SECONDS_A_PART)}
    for start, part in parts.items():
        if not part.exists():
            seconds = range(start, min(length, start + _SECONDS_A_PART))
            _save(part, *embed_frames(frames, seconds, work.models.image_text, lambda at: work.progress(at / length)))
    loaded = [load_vectors(part) for part in parts.values()]
    _save(path, np.concatenate([vectors for vectors, _ in loaded]), np.concatenate([filler for _, filler in loaded]))
    for part in parts.values():
        part.unlink()
    return Done({})


def probe(work: Work) -> Done:
    with work.workspace.read() as session:
        cases = {(row.id, row.version): case_of(row) for row in unprobed(session, work.row.id)}
    film, models = work.film, [work.chats[name] for name in work.settings.models.probing]
    # Each case makes 16 or more calls at once.
    at_once = max(math.ceil(model.concurrency / 4) for model in models)
    probes = for_each(
        lambda case: probing.probe(case, film.video, film.footage, film.cues, models),
        list(cases.values()),
        at_once,
        work.progress,
    )
    found = dict(zip(cases, probes, strict=True))

    def store(session: Session, video: VideoRow) -> None:
        store_probes(session, found, work.source.models)
        probed = CaseRow.video_id == video.id, CaseRow.state != State.DROPPED, CaseRow.probes.is_not(None)
        rows = session.scalars(select(CaseRow).where(*probed))
        findings = probing.tally((probing.Probes.model_validate(row.probes), row.record["answer"]) for row in rows)
        count(video, {"findings": findings})

    return Done({"probed": len(found)}, store)


def _save(path: Path, vectors: Any, filler: Any) -> None:
    with whole(path) as part, part.open("wb") as file:
        np.savez(file, vectors=vectors, filler=filler)
