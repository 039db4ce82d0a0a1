"""GLVC from the command line, on the real models: a generated film of two scenes, and a real one."""

import json
import shutil

import pytest
from sqlalchemy import select

from curation_app.characters import characters_of
from curation_app.jobs.plan import plan
from curation_app.review.queue import next_screen
from curation_app.scenes import SceneEdit, edit_scene, scenes_of
from curation_app.settings import read_settings
from curation_app.store.tables import CaseRow, VerdictRow
from curation_app.workspace import Workspace
from inference.subtitles.cues import as_srt, retimed
from inference.subtitles.reading import read_subtitles
from pipelines.mining.glvc.by_llm import OUTSIDE_SCENE, UNSPOKEN
from tests.conftest import read_lines, reelproof, reelproof_json, write_lines
from tests.reviewers import say
from tests.services import Fault, scripted
from tests.talkie_truth import review_by_script
from tests.talkies import talkie, write_cast, write_talkie
from tests.test_llm_mining import SMALL_MODEL, using

pytestmark = [pytest.mark.weights, pytest.mark.long]

NAMES = {1: "Ada Lind", 2: "Bo Marsh", 8: "Hana Roth"}


@pytest.fixture(scope="module")
def script():
    return talkie(7, [125, 125], people=[1, 2, 3, 7, 8])


@pytest.fixture(scope="module")
def mined(tmp_path_factory, script, orl, face_pack):
    """Its subtitles are for a release that runs fast and starts 9 s later."""
    folder = tmp_path_factory.mktemp("glvc")
    film = write_talkie(folder / "talkie.mp4", script, orl, subtitles=False)
    (folder / "talkie.en.srt").write_text(as_srt(retimed(script.cues, 9, 23.976 / 25), (0, 999)))
    (folder / "films.csv").write_text("Title;Year;Language;Licence\nTalkie;2026;en;CC0\n")
    (folder / "workspace").mkdir()
    (folder / "workspace" / "settings.toml").write_text(
        f"[glvc]\nper_scene = 3\n[models]\nfaces = {json.dumps(str(face_pack))}\n"
    )
    facts = ["--catalog", folder / "films.csv", "--cast", write_cast(folder / "cast", orl, NAMES)]
    reelproof("curate", film, "--kind", "glvc", "--no-review", *facts, "--workspace", folder / "workspace")
    return folder


@pytest.fixture
def workspace(mined, tmp_path):
    return Workspace(shutil.copytree(mined / "workspace", tmp_path / "workspace"))


def test_a_film_goes_to_a_reviewed_release_and_a_scored_baseline(workspace, mined, script, tmp_path):
    status = reelproof_json("mine")
    assert (status["kinds"], status["subtitles"]["talkie.mp4"]["timing"], status["failures"]) == (
        {"glvc": 6},
        "corrected",
        [],
    )
    assert status["findings"]["one clue suffices"]["cases"] == 6
    assert plan(workspace, read_settings(workspace.folder), "mine") == []
    with workspace.read() as session:
        assert [scene.start for scene in scenes_of(session, 1)] == pytest.approx([0, script.scenes[1][0]], abs=15)
        for character in characters_of(session, 1):
            assert {NAMES.get(script.shot_at(track.start + 1).person) for track in character.tracks} == {character.name}
    assert review_by_script(workspace, {"talkie.mp4": script}) == [True] * 6

    reelproof("export", "v1", "--out", "v1", "--with-subtitles")
    cases, manifest = (
        read_lines(tmp_path / "v1" / "test.jsonl"),
        json.loads((tmp_path / "v1" / "manifest.json").read_text()),
    )
    assert all(
        case["reason"] and case["window"][0] <= a <= b <= case["window"][1]
        for case in cases
        for a, b in case["evidence"]
    )
    assert (manifest["videos"][0]["licence"], sum(name.endswith(".srt") for name in manifest["files"])) == ("CC0", 3)
    released = read_subtitles(tmp_path / "v1" / cases[0]["subtitles"])
    assert [cue.start for cue in released] == pytest.approx([cue.start for cue in script.cues], abs=0.3)
    assert not any(name in path.read_text() for path in (tmp_path / "v1").glob("*.json*") for name in NAMES.values())

    two = write_lines(tmp_path / "v1" / "two.jsonl", cases[:2])
    running = ["eval", two, "--model", SMALL_MODEL, "--frames", 2, "--videos", mined, "--workspace", "none"]
    scores = reelproof_json(*running, "--out", "run", "--subtitles")
    assert (scores["subtitles"], scores["unreadable"], scores["reason_score"]) == (True, 0, None)
    assert None not in [*scores["miou"].values(), scores["iou"], scores["reason_similarity"]]
    assert all(
        "\nReason:" in each["reply"] and "Time Clues" in each["reply"]
        for each in read_lines(tmp_path / "run" / "predictions.jsonl")
    )
    assert "differs in: subtitles" in reelproof(*running, "--out", "run", ok=False).stderr


def test_subtitles_beside_the_video_get_the_correction_that_the_cases_were_mined_under(
    workspace, mined, script, tmp_path
):
    from inference.cases import Case
    from inference.subtitles.for_cases import SubtitleFinder
    from inference.video.reader import Video

    reelproof("export", "v1", "--out", "v1", "--draft")
    cues = SubtitleFinder("v1").find(Case(**read_lines(tmp_path / "v1" / "test.jsonl")[0]), Video(mined / "talkie.mp4"))
    assert [cue.start for cue in cues] == pytest.approx([cue.start for cue in script.cues], abs=0.3)


def test_reasons_are_scored_by_similarity_or_by_a_judge(workspace, server, tmp_path, monkeypatch):
    monkeypatch.setenv("REELPROOF_CACHE", str(tmp_path / "cache"))
    reelproof("export", "v1", "--out", "v1", "--draft")
    cases = read_lines(tmp_path / "v1" / "test.jsonl")

    def perfect(case):
        clues = [f"{a - case['window'][0]:.3f}s~{b - case['window'][0]:.3f}s" for a, b in case["evidence"]]
        return f"Answer: {'ABCD'[case['answer']]}\nReason: {case['reason']}\nTime Clues: {clues}"

    half = write_lines(tmp_path / "p.jsonl", [{"id": case["id"], "reply": perfect(case)} for case in cases[:3]])
    scores = reelproof_json("score", "v1", half)
    assert [scores["accuracy"], scores["miou"]["5"], scores["iou"], scores["reason_similarity"]] == pytest.approx(
        [0.5] * 4, abs=1e-3
    )
    server.fault = lambda call: Fault(text='{"comparison": "Close.", "grade": 3}')
    for _ in range(2):
        scores = reelproof_json("score", "v1", half, "--judge", "openai:judge", "--judge-url", f"{server.url}/v1")
        assert (scores["reason_score"], scores["reason_similarity"], len(server.calls)) == (0.375, None, 3)


def test_a_changed_scene_is_mined_again_alone_and_its_reviews_stay(workspace):
    first = next_screen(workspace, "ann")["task"]
    say(workspace, first, action="answer", answer=0, only=True)

    def cases():
        with workspace.read() as session:
            assert session.scalars(select(VerdictRow.case_id)).all() == [first["case"]]
            return {
                row.id: (tuple(row.record["window"]), row.state, row.version)
                for row in session.scalars(select(CaseRow))
            }

    before, scene = cases(), tuple(first["video"]["window"])
    for action in ("drop", "restore"):
        edit_scene(workspace, SceneEdit(video=1, scene=scene, action=action))
    assert [task.stage for task in plan(workspace, read_settings(workspace.folder), "mine")] == ["clues", "probe"]
    assert reelproof_json("mine")["to_review"] == 6
    untouched = {case: each for case, each in before.items() if each[0] != scene or case == first["case"]}
    assert untouched.items() < cases().items()


@pytest.mark.parametrize("wire", ["openai", "gemini"])
def test_a_language_model_divides_the_film_and_its_times_and_names_are_checked(workspace, server, wire, script):
    def asked(question, clues=((10, 14), (100, 100))):
        spans = [{"start": start, "end": end, "shows": "It."} for start, end in clues]
        return {
            "clues": spans,
            "reason": "So.",
            "question": question,
            "answer": "Right one",
            "wrong_options": ["Wrong one", "Wrong two", "Wrong too"],
        }

    change = next(at for at, cue in enumerate(script.cues) if cue.start > script.scenes[1][0]) + 1
    written = [
        asked("Who bakes the cake?"),
        asked("Why does Hana wait?"),
        asked("Where is the hopeless key?", [(10, 14), (500, 510)]),
    ]

    def fault(call):
        replies = {
            "Openings": {"scenes": [{"about": "", "first_cue": cue} for cue in (1, change, 9999)]},
            "ClueQuestions": {"questions": written},
            "ClueQuestion": written[2] if "hopeless" in call.text else asked("Why does the woman in grey wait?"),
        }
        return Fault(text=json.dumps(replies[call.form])) if call.form in replies else Fault(text=scripted(call))

    server.fault = fault
    estimate, status = reelproof_json(*using(server, wire), "--dry-run"), reelproof_json(*using(server, wire))
    assert (status["kinds"], status["dropped_because"][f"not repaired: {OUTSIDE_SCENE}"]) == ({"glvc": 4}, 2)
    assert 0.5 < estimate["calls"] / len(server.calls) < 2
    assert sum(f"{UNSPOKEN}: Hana" in call.text for call in server.calls) == 2
    writing = [call for call in server.calls if call.form == "ClueQuestions"]
    assert all("Person 1:" in call.identity and "Hana" not in call.identity and call.frames >= 4 for call in writing)
    assert [len(call.files) for call in writing] == [wire == "gemini"] * 2
    with workspace.read() as session:
        starts = [scene.start for scene in scenes_of(session, 1)]
        clues = [row.record["evidence"] for row in session.scalars(select(CaseRow).where(CaseRow.state == "open"))]
    assert starts == [0, script.scenes[1][0]]
    assert sorted(clues) == [[[at + 10, at + 14], [at + 100, at + 100]] for at in starts for _ in range(2)]
    calls = len(server.calls)
    reelproof(*using(server, wire))
    assert (reelproof_json("mine")["kinds"], len(server.calls)) == ({"glvc": 4}, calls)


def test_a_real_film_gets_names_once_face_weights_are_there(media, face_pack, tmp_path):
    film = media / "films" / "tears_of_steel.mp4"
    done = reelproof("curate", film, "--kind", "glvc", "--no-review", "--face-model", "./nowhere", "--json")
    assert "Going on without characters" in done.stderr
    assert (json.loads(done.stdout)["characters"], json.loads(done.stdout)["candidates"] >= 2) == (0, True)
    assert reelproof_json("mine", "--face-model", face_pack)["characters"] >= 5

    workspace = Workspace(tmp_path / "workspace")
    while (task := next_screen(workspace, "ann")["task"])["step"] == 2:
        assert "faces" not in task
        with workspace.read() as session:
            say(workspace, task, action="answer", answer=session.get(CaseRow, task["case"]).record["answer"], only=True)
    assert any(face["start"] <= 30 < face["end"] for face in task["faces"])
    say(workspace, task, action="accept", evidence=task["spans"])
    reelproof("export", "v1", "--out", "v1")
    scores = reelproof_json("eval", "v1", "--model", SMALL_MODEL, "--frames", 2, "--out", "run")
    assert (scores["cases"], scores["subtitles"], scores["iou"] is not None) == (1, False, True)
