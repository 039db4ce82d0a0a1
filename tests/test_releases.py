import csv
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation_app.funnel import funnel
from curation_app.importing import import_cases
from curation_app.releases.checking import diff, verify
from curation_app.releases.contents import Choice
from curation_app.releases.exporting import Extras, export
from curation_app.releases.tables import as_csv
from curation_app.releases.withdrawing import withdraw_cases
from curation_app.review import desk
from curation_app.review.rule import Accept, Answer, Impression
from curation_app.review.verdicts import Verdict, record
from curation_app.store.tables import VideoRow
from inference.cases import Case
from inference.datasets import VideoFinder, open_dataset
from inference.errors import ReelproofError
from inference.evaluation.run import score_files
from inference.fingerprints import file_sha256
from inference.video.reader import Video
from tests.conftest import accept_all, case_record, read_lines, reelproof, reelproof_json, write_lines
from tests.films import number_on

SECRET = "in the drawer"
RECORDS = [
    case_record("lured", checked_by_key=SECRET, option_spans=[[[0, 1]], [], [[1, 2]], []]),
    case_record("clued", kind="glvc", shortcut=None, window=[2.52, 7.5], evidence=[[3, 3], [6, 7]], reason=SECRET),
    case_record("open", kind="qa", shortcut=None, options=None, answer=None, answer_text=SECRET),
]
REPLIES = [{"id": "lured", "reply": "A"}, {"id": "clued", "reply": "Answer: C\nTime Clues: ['1s', '3s~4s']"}]


@pytest.fixture
def filled(database, workspace, film, tmp_path):
    import_cases(workspace, write_lines(tmp_path / "cases.jsonl", RECORDS))
    accept_all(workspace)
    return workspace


def bytes_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_two_processes_write_the_same_bytes(filled, tmp_path, monkeypatch):
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        reelproof("export", "v1", "--out", seed, "--with-clips", "--with-videos", "--licence", "cc-by-4.0")
    assert bytes_in(tmp_path / "1") == bytes_in(tmp_path / "2")
    assert reelproof_json("release", "verify", "1")["ok"]


def test_verify_names_each_changed_missing_and_extra_file(filled, tmp_path):
    folder = export(filled, "v1", tmp_path / "v1").folder
    (folder / "test.jsonl").write_bytes((folder / "test.jsonl").read_bytes().replace(b'"answer": 2', b'"answer": 1'))
    (folder / "csv" / "test.csv").unlink()
    (folder / "statistics" / ".notes").write_text("mine")
    (folder / "statistics" / ".DS_Store").write_text("Finder's")
    (folder / "manifest.json").write_text((folder / "manifest.json").read_text().replace('"v1"', '"v2"'))
    assert reelproof("release", "verify", folder, ok=False).stdout.splitlines() == [
        "changed: test.jsonl",
        "changed: manifest.json",
        "missing: csv/test.csv",
        "extra: statistics/.notes",
    ]
    assert "is not a release" in reelproof("release", "verify", tmp_path, ok=False).stderr


def test_a_release_of_the_first_version_verifies_and_one_of_a_later_version_is_refused(filled, tmp_path):
    (folder := tmp_path / "old").mkdir()
    cases = write_lines(folder / "test.jsonl", [case_record(video_duration="ten seconds")])
    manifest = {"format_version": 1, "name": "v0", "draft": False, "cases": {"accepted": 1, "unreviewed": 0}}
    manifest |= {"kinds": {"smme": 1}, "models": [], "files": {"test.jsonl": file_sha256(cases)}}
    manifest |= {"videos": [{"name": "film.mp4", "sha256": "0" * 64, "duration": 10.0}]}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert (verify(folder).problems, diff(folder, export(filled, "v1", tmp_path / "v1").folder).removed) == ([], ["c1"])
    (folder / "manifest.json").write_text(json.dumps({"format_version": 2}))
    for read in (verify, open_dataset):
        with pytest.raises(ReelproofError, match="newer Reelproof"):
            read(folder)


def test_the_next_release_says_what_was_withdrawn_and_diff_what_changed(filled, tmp_path):
    export(filled, "v1", tmp_path / "v1")
    with pytest.raises(ReelproofError, match="none was withdrawn"):
        withdraw_cases(filled, ["open", "nothing"], "Why not")
    reelproof("release", "withdraw", "lured", "--reason", "Two <b>keys</b> | fit")
    desk.reopen(filled, "Cat", 3, 1)
    later = [RECORDS[0] | {"answer": 1}, RECORDS[2] | {"answer_text": "gone"}, case_record("new")]
    report = import_cases(filled, write_lines(tmp_path / "cases.jsonl", later))
    assert (report.added, report.corrected, len(report.problems), funnel(filled).withdrawn) == (1, 1, 1, 1)
    card = (export(filled, "v2", tmp_path / "v2", Choice(draft=True)).folder / "README.md").read_text()
    assert r"| lured | Two \<b\>keys\</b\> \| fit |" in card
    assert reelproof("release", "diff", "v1", "v2").stdout.splitlines() == [
        "added: new",
        "removed: lured (withdrawn: Two <b>keys</b> | fit)",
        "changed: open (answer_text, review)",
        "1 added, 1 removed, 1 changed.",
    ]


def test_the_card_says_how_the_set_was_made_and_names_nobody(workspace, film, tmp_path):
    made = {"miner": "timeline", "models": ["small/seer"], "supplied_by": {"question": "model", "evidence": "model"}}
    import_cases(workspace, write_lines(tmp_path / "cases.jsonl", [case_record(provenance=made)]))
    (workspace.folder / "settings.toml").write_text("[review]\nreviews = 2\n")
    with workspace.write() as session:
        session.get(VideoRow, 1).catalog = {"title": "Ten", "year": 1999, "genre": "Drama", "licence": "CC BY 3.0"}
    steps = Impression(decides=False, plausible=[0]), Answer(answer=2, only=True), Accept(evidence=[(1, 3)])
    for step, said in enumerate(steps, 1):
        for name in ("Annabel", "Bartholomew"):
            record(workspace, name, Verdict(case=1, version=1, step=step, said=said))
    record(workspace, "Cornelius", Verdict(case=1, version=1, step=6, said=Answer(answer=0, only=True)))
    files = bytes_in(export(workspace, "v1", tmp_path / "v1").folder)
    card = " ".join(files["README.md"].decode().split())
    for part in (
        "| The timeline miner | small/seer | 1 |",
        "| question | 1 | 0 | 0 | | evidence | 0 | 1 | 0 |",
        "a case needed 2 reviews",
        "| The answer | 1 | - | 100.0% |",
        "| All, pooled | 1 | 0.0%",
        "| Visual shortcut | 1 | 0.2 | 0.2 | 0.2 |",
        "| film.mp4 | Ten (1999) | CC BY 3.0 | test | 1 |",
    ):
        assert part in card
    assert "statistics/genres.svg" in files
    assert not any(name in content for name in (b"Annabel", b"Bartholomew", b"Cornelius") for content in files.values())


def test_held_back_answers_are_nowhere_in_the_release_and_score_as_if_they_were(filled, tmp_path):
    import pyarrow.parquet

    answers, replies = tmp_path / "answers.jsonl", write_lines(tmp_path / "replies.jsonl", REPLIES)
    with pytest.raises(ReelproofError, match="would be published"):
        export(filled, "v1", tmp_path / "held", extras=Extras(answers=tmp_path / "held" / "answers.jsonl"))
    held = export(filled, "v1", tmp_path / "held", extras=Extras(answers=answers, clips=True)).folder
    full = export(filled, "v1", tmp_path / "full").folder
    assert not any(SECRET.encode() in content for content in bytes_in(held).values())
    rows = pyarrow.parquet.read_table(held / "parquet" / "test.parquet").to_pylist()
    for case in [*rows, *read_lines(held / "test.jsonl"), *read_lines(held / "clips" / "test.jsonl")]:
        assert not any(map(case.get, ("answer", "evidence", "shortcut", "shortcut_type", "option_spans", "reason")))
        assert SECRET not in str(case) and '"shortcut":' not in json.dumps(case).replace("\\", "")
    assert import_cases(filled, held).known == 3
    assert score_files(held, replies).held_back
    scores = reelproof_json("score", held, replies, "--answers", answers)
    assert (scores["accuracy"], scores["shortcut_error"], scores["miou"]["5"]) == (0.5, 1, 1)
    assert scores["iou"] == pytest.approx(score_files(held / "clips", replies, answers=answers).iou)
    assert scores["iou"] == score_files(full, replies).iou > 0
    assert diff(full, held).changed == {}
    with pytest.raises(ReelproofError, match="not the answers file"):
        score_files(held, replies, answers=full / "test.jsonl")


def test_clips_are_cut_to_the_frame_and_videos_are_found_in_the_release(filled, film, tmp_path):
    folder = export(filled, "v1", tmp_path / "v1", extras=Extras(videos=True, clips=True)).folder
    film.unlink()
    [cut], whole = open_dataset(folder / "clips").cases, open_dataset(folder).cases[0]
    clip = Video(VideoFinder(folder / "clips").find(cut))
    shown = [number_on(frame.image) for frame in clip.frames_at([0, 0.03, 2.5, clip.duration])]
    assert (shown, cut.evidence) == ([60, 61, 120, 179], ((0.48, 0.48), (3.48, 4.48)))
    assert VideoFinder(folder).find(whole) == folder / "videos" / "film.mp4"
    with pytest.raises(ReelproofError, match=r"film\.mp4: not found"):
        export(filled, "v1", tmp_path / "again", extras=Extras(videos=True))


def test_an_export_that_fails_midway_leaves_nothing_and_settles_nothing(filled, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", full_disk)
    with pytest.raises(OSError, match="No space"):
        export(filled, "v1", tmp_path / "out" / "v1", extras=Extras(answers=tmp_path / "out" / "a", videos=True))
    assert list((tmp_path / "out").iterdir()) == []
    assert export(filled, "v1", tmp_path / "v1", Choice(shares={"train": 1.0})).splits == {"train": 3}


TYPED = st.text("ab =+-@'\",;\n|é中1", min_size=1, max_size=8).map(str.strip).filter(lambda text: len(text) > 1)


@settings(max_examples=30)
@given(TYPED, st.lists(TYPED, min_size=3, max_size=8))
def test_the_csv_runs_no_formula_and_is_read_back(tmp_path_factory, question, options):
    case = Case(**case_record(question=f"={question}", options=[f"-x{each}" for each in options], tags=["a", "b"]))
    (path := tmp_path_factory.mktemp("csv") / "test.csv").write_bytes(as_csv([case]))
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)
    assert open_dataset(path).cases == [case]
