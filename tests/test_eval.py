"""Running a dataset: views, rotation, resuming, shards and caches. A scripted service stands in for the model."""

import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.cache import MediaCache
from inference.cases import Case
from inference.clear.steering import Steering
from inference.datasets import open_dataset
from inference.errors import ReelproofError
from inference.evaluation.comparison import compare
from inference.evaluation.evaluator import Evaluator
from inference.evaluation.failures import cause_of
from inference.evaluation.report import table_notes
from inference.evaluation.run import evaluate, score_files
from inference.evaluation.showing import show
from inference.spans import merge, spread_over
from inference.video.reader import Video
from tests.conftest import case_record, read_lines, reelproof, reelproof_json, write_lines
from tests.films import write_numbered
from tests.services import Fault

MODEL = "openai:gpt-4o-mini"
OPTIONS = ["Lured here", "Wrong there", "Right now"]


@pytest.fixture
def cases(film, tmp_path):
    """Three videos with three, two and one cases."""
    for name in "ab":
        shutil.copy(film, tmp_path / f"{name}.mp4")
    videos = ["a.mp4", "film.mp4", "a.mp4", "b.mp4", "film.mp4", "a.mp4"]
    records = [case_record(f"c{at}", video=video, options=OPTIONS) for at, video in enumerate(videos)]
    return write_lines(tmp_path / "cases.jsonl", records)


@pytest.fixture
def run(cases, server):
    def run(out="run", **settings):
        return evaluate(cases, out, **{"model": MODEL, "url": f"{server.url}/v1", "frames": 4} | settings)

    return run


def predictions(out="run"):
    return read_lines(Path(out) / "predictions.jsonl")


def test_a_hosted_model_answers_many_at_once_and_the_run_is_recorded(run, server):
    server.latency = 0.5
    assert run().accuracy == 1
    assert ({call.frames for call in server.calls}, server.most_flying > 3) == ({4}, True)
    assert [each["id"] for each in predictions()] == [f"c{at}" for at in range(6)]
    assert (predictions()[0]["frame_times"], predictions()[0]["window"]) == ([1.25, 3.75, 6.25, 8.75], [0, 10])
    assert json.loads(Path("run/run.json").read_text())["dataset"] == "../cases.jsonl"


def test_each_view_shows_only_its_part(run, server, tmp_path):
    (tmp_path / "a.srt").write_text(
        "1\n00:00:01,000 --> 00:00:02,000\nEarly.\n\n2\n00:00:05,000 --> 00:00:06,000\nLate.\n"
    )

    def shown(**settings):
        server.calls.clear()
        run(str(settings), **settings)
        [call] = [call for call in server.calls if "in c0?" in call.text]
        return call.frames, "Early" in call.text, "Late" in call.text

    assert shown(view="subtitles") == (0, True, True)
    assert shown(view="evidence", subtitles=True) == (4, True, False)
    assert predictions(str({"view": "evidence", "subtitles": True}))[0]["frame_times"] == [1.25, 1.75, 8.25, 8.75]
    for video in tmp_path.glob("*.mp4"):
        video.unlink()
    assert shown(view="question") == (0, False, False)


def test_rotation_shows_a_taste_for_one_letter(run, server):
    assert dict(run(rotate=True).rotation) == {"accuracy": 1, "always_right": 1, "consistent": 1}
    server.fault = lambda call: Fault(text="C")
    scores = run("biased", rotate=True, frames=3)
    assert (scores.accuracy, dict(scores.rotation)) == (1, {"accuracy": 1 / 3, "always_right": 0, "consistent": 0})
    assert score_files("cases.jsonl", "biased") == scores


def test_failures_are_told_apart(run, server):
    server.fault = lambda call: Fault(text="A")
    causes = [run(str(frames), frames=frames).failures for frames in (1, 4)]
    assert causes == [{"evidence_missed": 6}, {"followed_shortcut": 6}]
    case = Case.model_validate(case_record(evidence=[[3, 3], [20, 30]]))
    assert [cause_of(case, *said) for said in [(0, [3.9]), (1, [3.9, 30]), (None, [3]), (1, None), (0, [4.1, 31])]] == [
        "evidence_partly_seen",
        "misread_evidence",
        "no_answer",
        "unknown",
        "evidence_missed",
    ]


def test_a_killed_run_goes_on_and_another_is_refused(run, server, cases, tmp_path):
    run()
    whole = (path := Path("run/predictions.jsonl")).read_bytes()
    path.write_bytes(whole[: len(whole) // 2 + 9])
    shutil.rmtree(tmp_path / "cache")
    server.calls.clear()
    run()
    assert (path.read_bytes(), len(server.calls)) == (whole, 3)
    with pytest.raises(ReelproofError, match="differs in: frames, view, rotate, cases"):
        run(frames=5, view="evidence", rotate=True)
    with pytest.raises(ReelproofError, match="differs in: server"):
        run(url=f"{server.url}/other")
    cases.write_text(cases.read_text().replace("happens", "occurs", 1))
    with pytest.raises(ReelproofError, match="differs in: cases"):
        run()


def test_a_run_whose_video_or_subtitles_have_changed_is_refused(run, tmp_path):
    (subtitles := tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nEarly.\n")
    assert run(subtitles=True).without_subtitles == 3
    subtitles.write_text(subtitles.read_text().replace("Early", "Late"))
    write_numbered(tmp_path / "b.mp4", [number / 12 for number in range(120)])
    with pytest.raises(ReelproofError, match=r"(?s)b\.mp4 has changed.*subtitles of \S*a\.mp4 have"):
        run(subtitles=True)
    run("later")
    with pytest.raises(ReelproofError, match="different video files for c3"):
        compare(["run", "later"])


def test_odd_cases_are_named_and_are_not_misreported(run, server, cases):
    write_lines(cases, [case_record(options=["A. Lured", "B. Other", "C. Right"], evidence=[[900, 901]], windw=[1, 2])])
    server.fault, warnings = lambda call: Fault(text="A"), []
    assert run(rotate=True, warn=warnings.append).failures == {"unknown": 1}
    assert (len(warnings), "\nA. Other\nB. Right\nC. Lured\n" in server.calls[1].text) == (3, True)


def test_a_service_s_refusal_is_passed_on(run, server):
    server.fault = lambda call: Fault(400, {"message": "At most 1 image."})
    with pytest.raises(ReelproofError, match=r"No case was answered: .*At most 1 image"):
        run()
    server.fault = lambda call: Fault(400, {"message": "Too long."}) if "in c3?" in call.text else None
    assert "Too long" in "".join(table_notes(run()))


def test_a_case_with_no_reply_is_wrong_and_is_asked_again(run, server, tmp_path):
    server.fault = lambda call: Fault(ends="refusal") if "in c3?" in call.text else None
    assert (run().missing, bool(predictions()[3]["failure"])) == (1, True)
    server.fault = lambda call: None
    shutil.rmtree(tmp_path / "cache")
    assert (run().accuracy, len(predictions()), len(server.calls)) == (1, 6, 7)


def test_missing_videos_are_named_before_any_call_or_can_be_marked_wrong(run, server, tmp_path):
    (tmp_path / "b.mp4").rename("away.mp4")
    (tmp_path / "film.mp4").write_text("not a video")
    with pytest.raises(ReelproofError, match=r"(?s)film\.mp4.*b\.mp4: not found.*--allow-missing"):
        run()
    assert (server.calls, Path("run").exists()) == ([], False)
    assert run(allow_missing=True).missing == 3
    Path("away.mp4").rename("b.mp4")
    assert run(allow_missing=True).missing == 2


def test_shards_made_apart_give_the_whole_run(run, server, cases):
    run("whole")
    command = ["eval", cases, "--model", MODEL, "--url", f"{server.url}/v1", "--frames", 4]
    assert reelproof_json(*command, "--out", "here", "--shard", "1/2") == {"shard": "1/2", "left": 3}
    evaluator = Evaluator(open_dataset(cases), MODEL, f"{server.url}/v1")
    for out, frames in (("there", 4), ("unlike", 5)):
        evaluator.fill([evaluator.folder(Path(out), frames, None, (2, 2))], (2, 2))
    shutil.copytree("unlike/shard-2-of-2", "here/shard-2-of-2")
    with pytest.raises(ReelproofError, match="shard-2-of-2 holds a run that differs in: frames"):
        run("here")
    shutil.copytree("there/shard-2-of-2", "here/shard-2-of-2", dirs_exist_ok=True)
    assert reelproof_json(*command, "--out", "gpus", "--gpus", "0,1")["accuracy"] == 1
    assert [len(predictions(f"gpus/shard-{which}-of-2")) for which in (1, 2)] == [3, 3]
    for video in Path().glob("*.mp4"):
        video.unlink()
    run("here")
    assert predictions("here") == predictions("gpus") == predictions("whole")
    assert "no shard 3 of 2" in reelproof(*command, "--out", "x", "--shard", "3/2", ok=False).stderr


def test_two_runs_cannot_write_to_one_folder(run, cases, server):
    folder = Evaluator(open_dataset(cases), MODEL).folder(Path("run"), 4, None)
    with folder.writing(), pytest.raises(ReelproofError, match="Another eval is writing"):
        run()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"clear": Steering()}, "cannot be steered"),
        ({"clear": Steering(), "view": "question"}, "CLEAR needs frames"),
        ({"view": "subtitles"}, "No case has subtitles"),
        ({"frames": 5000}, "1 to 4096 frames"),
        ({"model": "some/local-model"}, "needs a hosted model"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(run, settings, cause):
    with pytest.raises(ReelproofError, match=cause):
        run(**settings)


def test_cached_frames_are_the_same_and_a_replaced_video_is_read_again(film, monkeypatch):
    def digests():
        return [frame.digest for frame in show(Video(film), (0, 5), [(0, 5)], 3, 64, MediaCache()).frames]

    first = digests()
    with monkeypatch.context() as patch:
        patch.setattr(Video, "frames_at", pytest.fail)
        assert digests() == first
    [kept] = Path("cache/media").glob("*/*")
    kept.write_bytes(kept.read_bytes()[:999])
    assert digests() == first
    write_numbered(film, [number / 12 for number in range(120)])
    assert digests() != first


def test_the_cache_stays_under_its_cap_and_keeps_what_is_used(monkeypatch):
    monkeypatch.setenv("REELPROOF_CACHE_GB", "0.00001")
    cache = MediaCache()
    for at in range(40):
        cache.put(f"{at:03}", bytes(900))
        os.utime(Path("cache/media") / f"{at:03}"[:2] / f"{at:03}", (at, at))
        assert cache.get("000")
        assert sum(path.stat().st_size for path in Path("cache/media").glob("*/*")) <= 10_000
    assert (cache.get("001"), cache.get("039")) == (None, bytes(900))


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 9)), min_size=1), st.integers(0, 40))
def test_frames_of_the_evidence_lie_in_it_and_reach_every_span_that_they_can(parts, count):
    spans = merge((start, start + length) for start, length in parts)
    times = spread_over(spans, count)
    assert times == sorted(set(times))
    assert len(times) == (count if any(a < b for a, b in spans) else min(count, len(spans)))
    assert all(any(a <= time <= b for a, b in spans) for time in times)
    assert sum(any(a <= time <= b for time in times) for a, b in spans) == min(count, len(spans))
