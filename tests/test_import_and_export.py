import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation_app.candidates import store_probes
from curation_app.funnel import funnel
from curation_app.importing import import_cases, link_waiting_cases
from curation_app.jobs.plan import plan
from curation_app.library import add_video
from curation_app.releases.contents import Choice
from curation_app.releases.exporting import export
from curation_app.settings import Settings
from curation_app.workspace import Workspace
from inference.case_flags import NO_VIDEO
from inference.cases import Case
from inference.datasets import VideoFinder
from inference.errors import ReelproofError
from inference.fingerprints import file_sha256
from pipelines.probing import Probes
from tests.conftest import case_record, read_lines, write_lines
from tests.films import write_numbered

DRAFT = Choice(draft=True)
TEXT = st.text(min_size=1, max_size=30).filter(str.strip)


@settings(max_examples=12)
@given(st.lists(st.tuples(TEXT, st.lists(TEXT, min_size=3, max_size=8)), min_size=1, max_size=4))
def test_cases_come_out_as_they_went_in(tmp_path_factory, written):
    folder = tmp_path_factory.mktemp("trip")
    records = [
        case_record(f"c{at}", question=question, options=options, own=at)
        for at, (question, options) in enumerate(written)
    ]
    source = write_lines(folder / "cases.jsonl", records)
    for name in ("first", "second"):
        workspace = Workspace(folder / f"{name} workspace", create=True)
        import_cases(workspace, source)
        source = export(workspace, "v1", folder / name, DRAFT).folder
    assert (folder / "first" / "test.jsonl").read_bytes() == (folder / "second" / "test.jsonl").read_bytes()
    for record, released in zip(records, read_lines(source / "test.jsonl"), strict=True):
        assert released.items() >= (record | {"review": "unreviewed"}).items()


def test_bad_rows_are_listed_and_doubtful_ones_only_flagged(workspace, film, tmp_path):
    records = [case_record("ok"), case_record("bad", answer=9), case_record("late", evidence=[[5, 99]])]
    report = import_cases(workspace, write_lines(tmp_path / "cases.jsonl", records))
    assert report.added == funnel(workspace).candidates == 2
    assert ["line 2" in problem for problem in report.problems] == [True]
    assert report.flagged["a span ends after the video does"] == ["late"]


def test_importing_twice_adds_nothing_and_overwrites_nothing(workspace, film, tmp_path):
    import_cases(workspace, write_lines(tmp_path / "cases.jsonl", [case_record()]))
    again = import_cases(workspace, tmp_path / "cases.jsonl")
    other = import_cases(
        workspace, write_lines(tmp_path / "other.jsonl", [case_record(question="Who?", options=list("abc"))])
    )
    assert (again.added, again.known, other.added, other.known) == (0, 1, 0, 0)
    assert "another case with the id 'c1'" in other.problems[0]


def test_a_typo_is_flagged_and_importing_the_mended_file_corrects_it(workspace, film, tmp_path):
    report = import_cases(workspace, write_lines(tmp_path / "cases.jsonl", [case_record(answer=None, anwser=2)]))
    assert set(report.flagged) == {"it has no answer", "a field's name looks misspelt"}
    assert import_cases(workspace, write_lines(tmp_path / "cases.jsonl", [case_record()])).corrected == 1
    [case] = read_lines(export(workspace, "v1", tmp_path / "v1", DRAFT).folder / "test.jsonl")
    assert (case["answer"], "anwser" in case) == (2, False)


def test_a_missing_video_can_be_added_later(workspace, film, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    report = import_cases(workspace, write_lines(tmp_path / "elsewhere" / "cases.jsonl", [case_record()]))
    assert (report.flagged, funnel(workspace).missing_videos) == ({NO_VIDEO: ["c1"]}, {"film.mp4": 1})
    add_video(workspace, film)
    link_waiting_cases(workspace)
    assert funnel(workspace).missing_videos == {}


def test_a_release_holds_checksums_and_no_path_of_this_machine(workspace, film, tmp_path):
    import_cases(workspace, write_lines(tmp_path / "cases.jsonl", [case_record(video=str(film))]))
    folder = export(workspace, "v1", tmp_path / "v1", DRAFT).folder
    [case], manifest = read_lines(folder / "test.jsonl"), json.loads((folder / "manifest.json").read_text())
    assert (case["video"], case["video_sha256"]) == ("videos/film.mp4", file_sha256(film))
    assert manifest["files"]["test.jsonl"] == file_sha256(folder / "test.jsonl")
    assert not any(bytes(tmp_path) in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_release_is_never_overwritten_and_its_name_never_reused(workspace, film, tmp_path):
    import_cases(workspace, write_lines(tmp_path / "cases.jsonl", [case_record()]))
    with pytest.raises(ReelproofError, match="No case is accepted"):
        export(workspace, "v1", tmp_path / "a")
    export(workspace, "v1", tmp_path / "a", DRAFT)
    export(workspace, "v1", tmp_path / "b", DRAFT)
    with pytest.raises(ReelproofError, match="never overwrites"):
        export(workspace, "v2", tmp_path / "a", DRAFT)
    import_cases(workspace, write_lines(tmp_path / "cases.jsonl", [case_record("c2")]))
    with pytest.raises(ReelproofError, match="new name"):
        export(workspace, "v1", tmp_path / "c", DRAFT)
    assert not list(tmp_path.glob("*c")) + list(tmp_path.glob(".*"))


def test_videos_are_found_by_content_and_never_guessed(film, tmp_path):
    for name in ("videos/a", "videos/b", "set"):
        (tmp_path / name).mkdir(parents=True)
    write_numbered(tmp_path / "videos" / "a" / "film.mp4", [0, 1])
    renamed = shutil.copy(film, tmp_path / "videos" / "b" / "renamed.mp4")

    def find(**fields):
        return VideoFinder(tmp_path / "set", tmp_path / "videos").find(Case(**case_record(**fields)))

    assert find(video="videos/film.mp4") == tmp_path / "videos" / "a" / "film.mp4"
    assert find(video="videos/film.mp4", video_sha256=file_sha256(film)) == renamed
    assert find(video_sha256="0" * 64) is None
    shutil.copy(film, tmp_path / "videos" / "b")
    assert find(video="b\\film.mp4") == tmp_path / "videos" / "b" / "film.mp4"
    with pytest.raises(ReelproofError, match="could be"):
        find()


def test_imported_questions_can_wait_for_probes_and_gain_a_shortcut(workspace, film, tmp_path):
    records = [case_record(name, kind="qa", shortcut=None) for name in ("lured", "plain")] + [case_record("own")]
    source = write_lines(tmp_path / "cases.jsonl", records)
    assert import_cases(workspace, source, find_shortcuts=True).to_probe == funnel(workspace).unprobed == 2
    assert plan(workspace, Settings(), "mine")[-1].stage == "probe"
    with workspace.write() as session:
        found = {(1, 1): Probes(question=[0.05, 0.85, 0.05, 0.05]), (2, 1): Probes(question=[0.25] * 4)}
        store_probes(session, found, ["prober"])
    assert import_cases(workspace, source, find_shortcuts=True).to_probe == 0
    lured, plain, _ = read_lines(export(workspace, "v1", tmp_path / "v1", DRAFT).folder / "test.jsonl")
    assert (lured["shortcut"], plain["kind"]) == ({"type": "linguistic", "distractor": 1}, "qa")
    assert (lured["provenance"]["models"], lured["provenance"]["supplied_by"]["shortcut"]) == (["prober"], "model")


def test_only_a_slight_rewording_corrects_a_case_and_a_correction_can_be_taken_back(workspace, film, tmp_path):
    def bring(**fields):
        report = import_cases(workspace, write_lines(tmp_path / "cases.jsonl", [case_record(**fields)]))
        return report.corrected, report.known, len(report.problems)

    bring(question="Who wins the race?")
    assert bring(question="Who loses the race?", answer=1) == bring(question="Why?") == (0, 0, 1)
    assert bring(question="Who wins the race?", answer=None) == (0, 1, 0)
    assert bring(question="Who won the race?") == bring(question="Who wins the race?") == (1, 0, 0)
