"""The main job, on the real models."""

import json
import shutil
import signal
import subprocess
import time
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from sqlalchemy import func, select

from benchmarks.story_truth import true_options
from curation_app.candidates import SUPERSEDED, store_mined
from curation_app.funnel import funnel
from curation_app.store.tables import CaseRow, ReplyRow, ResultRow
from curation_app.workspace import Workspace
from inference.models.defaults import IMAGE_TEXT
from inference.models.image_text import Siglip
from inference.spans import overlaps, reach
from pipelines.describing.descriptions import Timeline, describe
from pipelines.events import Event
from pipelines.footage import Footage
from pipelines.ingest import SampledFrames
from pipelines.mining.candidates import Source
from pipelines.mining.timeline import mine
from pipelines.sample_film import Scene, story, write_film
from pipelines.shots import Shot
from tests.conftest import REELPROOF, case_record, read_lines, reelproof, reelproof_json, write_lines

pytestmark = pytest.mark.weights

SMALL_MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


def draft_of(workspace, out):
    reelproof("export", out.name, "--draft", "--out", out, "--workspace", workspace)
    return read_lines(out / "test.jsonl")


def test_the_story_gives_right_keys_of_every_family(curated, tmp_path):
    cases = draft_of(curated / "workspace", tmp_path / "keys")
    assert len(cases) >= 12
    assert sum(true_options(case, story()) == [case["answer"]] for case in cases) >= 0.9 * len(cases)
    assert {case["tags"][0] for case in cases} == {"order", "comparison", "state change"}
    assert sum(reach(case["evidence"]) > 30 for case in cases) >= 0.7 * len(cases)
    title, credits = story()[0].span[0], story()[-1].span[1]
    assert all(
        title <= start and end <= credits for case in cases for spans in case["option_spans"] for start, end in spans
    )


def test_status_has_the_funnel_the_four_views_and_the_bad_file(curated):
    status = reelproof_json("status", "--workspace", curated / "workspace")
    assert (status["videos"], status["events"], status["accepted"]) == (1, 12, 0)
    assert status["to_review"] == status["candidates"] == status["findings"]["subtitles suffice"]["cases"]
    assert status["findings"]["visual shortcut"]["rate"] > status["findings"]["visual shortcut"]["control_rate"]
    assert status["findings"]["evidence suffices"]["rate"] > status["findings"]["evidence suffices"]["control_rate"]
    [failure] = status["failures"]
    assert failure["path"].endswith("broken.mp4")
    assert f"broken.mp4: {failure['cause']}" in (curated / "output.txt").read_text()


def test_a_renamed_copy_repeats_no_work(curated, tmp_path):
    shutil.copytree(curated / "workspace", tmp_path / "workspace")
    shutil.copy(curated / "videos" / "story.mp4", tmp_path / "again.mp4")
    assert reelproof("curate", "again.mp4", "--no-review").stderr == "Added 0 videos; 1 already known.\n"


def test_eval_scores_a_release_and_resumes(curated, tmp_path):
    cases = draft_of(curated / "workspace", tmp_path / "set")
    command = ["eval", "set", "--model", SMALL_MODEL, "--method", "baseline", "--out", "run"]
    assert "story.mp4: not found" in reelproof(*command, "--frames", 2, ok=False).stderr
    scores = reelproof_json(*command, "--frames", 2, "--workspace", curated / "workspace")
    whole = (tmp_path / "run" / "predictions.jsonl").read_bytes()
    assert (scores["cases"], scores["missing"], scores["unreadable"]) == (len(cases), 0, 0)
    assert scores == reelproof_json("score", "set", "run") == json.loads((tmp_path / "run" / "scores.json").read_text())
    assert cases[0]["question"] in (tmp_path / "run" / "report.html").read_text()

    (tmp_path / "run" / "predictions.jsonl").write_bytes(whole[:-150])
    assert "differs in: frames" in reelproof(*command, "--frames", 3, ok=False).stderr
    reelproof(*command, "--frames", 2, "--videos", curated / "videos")
    assert (tmp_path / "run" / "predictions.jsonl").read_bytes() == whole


@pytest.mark.long
def test_interruptions_and_another_name_give_the_same_candidates(tmp_path):
    things = [("house", "red"), ("star", "yellow"), ("car", "blue"), ("heart", "green"), ("umbrella", "purple")]
    write_film(
        tmp_path / "a.mp4", [Scene((4 + 5 * at, 9 + 5 * at), *thing, night=False) for at, thing in enumerate(things)]
    )
    reelproof("curate", "a.mp4", "--no-review", "--workspace", "unbroken")
    command = [REELPROOF, "curate", shutil.copy("a.mp4", "b.mp4"), "--no-review"]
    workspace = Workspace(tmp_path / "workspace", create=True)

    def rows(table):
        with workspace.read() as session:
            return session.scalar(select(func.count()).select_from(table))

    for table, count, how in [
        (ResultRow, 1, signal.SIGKILL),
        (ReplyRow, 1, signal.SIGINT),
        (ReplyRow, 3, signal.SIGKILL),
    ]:
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            while rows(table) < count:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            time.sleep(0.5)
            process.send_signal(how)
            assert process.wait(10) != 0
            assert "Traceback" not in process.stderr.read()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as second:
        reelproof(*command[1:])
        assert second.wait(60) == 0

    unbroken, resumed = draft_of("unbroken", tmp_path / "one"), draft_of("workspace", tmp_path / "two")
    assert unbroken
    assert [case | {"video": "videos/b.mp4"} for case in unbroken] == resumed


def test_a_video_that_vanishes_fails_alone(film, tmp_path):
    write_film(tmp_path / "other.mp4", story()[:1])
    reelproof("add", film, "other.mp4")
    film.unlink()
    status = reelproof_json("mine")
    assert (status["mined"], status["candidates"]) == (1, 0)
    assert [(each["path"], "moved, changed or deleted" in each["cause"]) for each in status["failures"]] == [
        (str(film), True)
    ]


def test_a_model_that_cannot_load_stops_the_run(film, tmp_path):
    reelproof("import", write_lines(tmp_path / "cases.jsonl", [case_record()]))
    (tmp_path / "workspace" / "settings.toml").write_text(f'[models]\nimage_text = "{tmp_path}"\n')
    assert "could not be loaded" in reelproof("mine", ok=False).stderr
    assert reelproof_json("status")["failures"] == []


@pytest.fixture(scope="module")
def described(curated):
    with Workspace(curated / "workspace").read() as session:
        results = dict(session.execute(select(ResultRow.stage, ResultRow.value)).all())
    [archive], [arrays] = ((curated / "workspace").glob(f"derived/*/{name}") for name in ("ingest*", "embed*"))
    shots = [Shot(**shot) for shot in results["ingest"]["shots"]]
    footage = Footage(SampledFrames(archive), shots, **np.load(arrays), space=Siglip(IMAGE_TEXT))
    return footage, TypeAdapter(Timeline).validate_python(results["describe"])


@settings(max_examples=20)
@given(st.binary(min_size=32, max_size=32), st.sets(st.integers(1, 10), max_size=6))
def test_neither_position_nor_length_gives_the_key_away(described, content, left_out):
    footage, timeline = described
    fewer = replace(timeline, descriptions=[each for each in timeline.descriptions if each.event not in left_out])
    candidates = mine(footage, fewer, Source("a.mp4", content.hex()))
    cases = [each.case for each in candidates if not each.dropped]
    assert len({each.case.id for each in candidates}) == len(candidates)
    assert len({case.question for case in cases}) == len(cases)
    for size in (3, 4):
        places = Counter(case.answer for case in cases if len(case.options) == size)
        assert max(places[place] for place in range(size)) - min(places[place] for place in range(size)) <= 1
    for sign in (1, -1):
        odd = [
            sum(sign * len(option) >= sign * len(case.options[case.answer]) for option in case.options) == 1
            for case in cases
        ]
        assert sum(odd) <= len(cases) / 4 + 1
    for case in cases:
        assert true_options(case.record(), story()) == [case.answer]
        if case.shortcut:
            assert not any(overlaps(case.shortcut.clip, span) for span in case.evidence)
            assert any(overlaps(case.shortcut.clip, span) for span in case.option_spans[case.shortcut.distractor])


def test_an_event_that_recurs_is_not_used(described):
    from inference.models.chat import load_chat_model

    footage, _ = described
    # The house lasts from 25 to 31 s. Taken as two events, neither half is the only one that shows it.
    timeline = describe(footage, [Event(17, 25), Event(25, 28), Event(28, 31)], load_chat_model(SMALL_MODEL))
    assert [(each.event, "car" in each.text) for each in timeline.descriptions] == [(0, True)]
    assert set(timeline.unused) == {1, 2}


def test_mining_again_drops_what_it_no_longer_makes(curated, described, tmp_path):
    workspace = Workspace(shutil.copytree(curated / "workspace", tmp_path / "workspace"))
    candidates = mine(*described, Source("a.mp4", "0" * 64))[:2]
    with workspace.write() as session:
        before = session.scalar(select(func.count(CaseRow.id)))
        store_mined(session, 1, candidates)
    assert funnel(workspace).dropped_because[SUPERSEDED] == before
    assert funnel(workspace).unprobed == sum(not each.dropped for each in candidates)
