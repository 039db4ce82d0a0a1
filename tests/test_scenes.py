import random
import zlib
from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from benchmarks.joined_subtitles import films, found, join
from curation_app.candidates import SCENE_GONE, store_mined
from curation_app.scenes import SceneEdit, edit_scene, scenes_of, store_scenes, unmined
from curation_app.store.tables import CaseRow, ResultRow, VerdictRow, VideoRow
from inference.errors import ReelproofError
from inference.subtitles.cues import Cue
from inference.subtitles.reading import read_subtitles
from pipelines.mining.candidates import Candidate, Source
from pipelines.scenes.dividing import LONGEST, SHORTEST, find_scenes
from pipelines.shots import Shot
from tests.talkies import TOPICS, line_on


def meaningless(texts):
    return np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=16) for text in texts], np.float32)


def talk(seed, lengths):
    chance, cues, now = random.Random(seed), [], 1.0
    for end, topic in zip(np.cumsum(lengths), chance.sample(TOPICS, len(lengths)), strict=True):
        while now < end - 4:
            cues.append(Cue(now, now + chance.uniform(1, 3), line_on(topic, chance)))
            now = cues[-1].end + chance.uniform(0.3, 3)
    return cues


def shots_at(cuts, duration):
    return [Shot(start, end, "cut") for start, end in pairwise([0.0, *cuts, duration])]


@settings(max_examples=25)
@given(st.integers(0, 999), st.lists(st.integers(30, 700), min_size=1, max_size=4), st.booleans())
def test_scenes_cover_the_film_keep_their_lengths_and_split_no_cue(seed, lengths, silent):
    duration, cues = float(sum(lengths)), [] if silent else talk(seed, lengths)
    cuts = np.arange(2.0, duration, 2.5).tolist()
    scenes = find_scenes(duration, cues, meaningless, shots_at(cuts, duration))
    assert (scenes[0][0], scenes[-1][1]) == (0, duration)
    assert all(a[1] == b[0] and not any(cue.start < b[0] < cue.end for cue in cues) for a, b in pairwise(scenes))
    assert (
        len(scenes) == 1
        if duration < 2 * SHORTEST
        else all(SHORTEST <= end - start <= LONGEST for start, end in scenes)
    )
    assert {start for start, _ in scenes[1:]} <= set(cuts)


def test_a_change_of_topic_is_found_with_no_pause_or_cut_to_mark_it():
    scenes = find_scenes(950, talk(1, [200, 450, 300]), meaningless)
    assert [start for start, _ in scenes] == pytest.approx([0, 200, 650], abs=15)


def test_a_silent_film_is_divided_by_its_colours():
    looks = np.repeat(np.eye(3), [150, 400, 250], axis=0)
    scenes = find_scenes(800, [], meaningless, shots_at(np.arange(10.0, 800, 10).tolist(), 800), looks)
    assert scenes == [(0, 150), (150, 550), (550, 800)]


def test_a_caption_that_never_leaves_does_not_block_boundaries():
    scenes = find_scenes(950, [Cue(0, 950, "Channel 9"), *talk(1, [500, 450])], meaningless)
    assert [start for start, _ in scenes] == pytest.approx([0, 500], abs=15)


def test_a_model_s_proposals_decide_but_the_limits_hold():
    cues = talk(2, [900])
    pause = {time: next((a.end, b.start) for a, b in pairwise(cues) if b.start > time) for time in (30, 400)}
    scenes = find_scenes(900, cues, meaningless, proposed=list(pause.values()))
    assert [start for start, _ in scenes] == pytest.approx([0, sum(pause[400]) / 2], abs=1.5)


@pytest.mark.weights
def test_joins_between_real_films_are_found(media):
    from inference.models.defaults import SENTENCES
    from inference.models.sentences import Sentences

    embed, hits = Sentences(SENTENCES).of_texts, []
    for cues, joins in map(join, permutations(films(media)["English"][:3])):
        hits.append(found(joins, [start for start, _ in find_scenes(cues[-1].end, cues, embed)]) / len(joins))
    assert np.mean(hits) >= 0.8


@pytest.fixture
def divided(workspace):
    """Three mined scenes with two cases each, of which the first of the first scene has a verdict."""
    spans = [(0.0, 200.0), (200.0, 400.0), (400.0, 600.0)]
    with workspace.write() as session:
        video = VideoRow(
            sha256="a" * 64,
            name="a.mp4",
            duration=600,
            width=9,
            height=9,
            cues=[[98, 103, "Hello."], [250, 252, "Bye."]],
        )
        session.add(video)
        session.flush()
        shots = [{"start": time} for time in (0, 100, 200, 301.5, 400)]
        session.add(ResultRow(key="k", video_id=video.id, stage="ingest", value={"shots": shots}, seconds=0))
        store_scenes(workspace, session, video, spans)
        for scene in scenes_of(session, video.id):
            scene.mined, source = "key", Source("a.mp4", video.sha256, window=scene.span)
            store_mined(
                session, video.id, [Candidate(source.case("timeline", question=each)) for each in "AB"], scene.span
            )
        session.flush()
        session.add(VerdictRow(case_id=1, version=1, step=3, reviewer="ann", said={}, blind=False, seconds=1))

    def edit(action, scene, time=0):
        edit_scene(workspace, SceneEdit(video=1, scene=scene, action=action, time=time))
        with workspace.read() as session:
            gone = session.scalars(select(CaseRow.id).where(CaseRow.reason == SCENE_GONE)).all()
        return sorted(span for _, span in unmined(workspace)), sorted(gone)

    return edit


def test_a_split_redoes_one_scene_keeps_its_review_and_splits_no_cue(divided, workspace):
    assert divided("split", (0, 200), 100) == ([(0, 98), (98, 200)], [2])
    folder = workspace.derived("a" * 64, "scenes")
    assert [read_subtitles(path) for path in sorted(folder.iterdir())] == [
        [],
        [Cue(0, 5, "Hello.")],
        [Cue(50, 52, "Bye.")],
        [],
    ]
    with pytest.raises(ReelproofError, match="changed meanwhile"):
        divided("split", (0, 200), 100)


def test_moving_merging_and_dropping(divided, workspace):
    assert divided("drop", (400, 600)) == ([], [5, 6])
    assert divided("move", (0, 200), 300) == ([(0, 301.5), (301.5, 400)], [2, 3, 4, 5, 6])
    assert divided("restore", (400, 600))[0][-1] == (400, 600)
    assert divided("merge", (301.5, 400))[0] == [(0, 301.5), (301.5, 600)]
    with pytest.raises(ReelproofError, match="under 10 s"):
        divided("split", (0, 301.5), 4)
    with workspace.write() as session:
        store_scenes(workspace, session, session.get(VideoRow, 1), [(0, 600)])
        assert len(scenes_of(session, 1)) == 2
