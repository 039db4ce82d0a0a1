import shutil
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from curation_app.importing import import_cases
from curation_app.releases.contents import Choice
from curation_app.releases.exporting import export
from curation_app.releases.splits import deal, read_shares
from curation_app.releases.withdrawing import withdraw_cases
from inference.errors import ReelproofError
from inference.video.likeness import alike, likeness
from inference.video.reader import Video
from tests.conftest import accept_all, case_record, read_lines, write_lines
from tests.films import pan, write_video

HALVES = Choice(shares=read_shares("train=1,test=1"))


@given(st.dictionaries(st.text("abcdefgh", min_size=1), st.integers(1, 90), min_size=3), st.integers(0, 3))
def test_films_are_dealt_whole_and_stay_where_they_were(sizes, earlier):
    shares, cases = read_shares("train=70, validation: 10%, TEST=20"), {f: Counter(qa=n) for f, n in sizes.items()}
    first = deal(dict(list(cases.items())[:earlier]), {}, shares)
    splits, afresh = deal(cases, first, shares), deal(cases, {}, shares)
    assert (splits.keys(), set(afresh.values())) == (cases.keys(), set(shares))
    assert first.items() <= splits.items()
    for split, share in shares.items():
        size = sum(count for film, count in sizes.items() if afresh[film] == split)
        assert abs(size - share * sum(sizes.values())) <= 2 * max(sizes.values())


@given(st.randoms(use_true_random=False))
def test_each_kind_and_type_is_dealt_by_the_shares(chance):
    groups = ["glvc"] * 60 + ["visual"] * 20 + ["linguistic"] * 10
    cases = {
        f"film {at}": Counter({group: chance.randint(5, 12), "qa": chance.randint(0, 3)})
        for at, group in enumerate(groups)
    }
    splits = deal(cases, {}, shares := read_shares("train=70,validation=10,test=20"))
    for group in {*groups, "qa"}:
        total = sum(counts[group] for counts in cases.values())
        for split, share in shares.items():
            size = sum(counts[group] for film, counts in cases.items() if splits[film] == split)
            assert abs(size - share * total) <= 14


def test_too_few_films_go_to_test_first():
    shares, a, b = read_shares("train=80,validation=10,test=10"), Counter(qa=18), Counter(qa=3)
    assert deal({"a": a}, {}, shares) == {"a": "test"}
    assert deal({"a": a, "b": b}, {}, shares) == {"a": "train", "b": "test"}


@pytest.mark.parametrize("text", ["80,20", "train=80,dev=20", "test=0"])
def test_unclear_shares_are_refused(text):
    with pytest.raises(ReelproofError, match="train=70"):
        read_shares(text)


def write_film(path, seed, rate=2.0, codec="libx264", change=lambda image: image):
    pictures = [np.asarray(change(Image.fromarray(each))) for shot in range(5) for each in pan(10 * seed + shot, 26)]
    return write_video(path, pictures, [at / rate for at in range(len(pictures))], codec)


def boxed(image):
    return ImageOps.pad(image, (128, 96))


def test_a_copy_is_known_by_its_pictures_and_another_film_of_its_length_is_not(tmp_path):
    first, other = (likeness(Video(write_film(tmp_path / f"{seed}.mp4", seed))) for seed in (1, 2))
    copy = likeness(Video(write_film(tmp_path / "copy.mkv", 1, 2 * 25 / 23.976, "mpeg4", boxed)))
    assert (alike(first, copy), alike(first, other), alike(0 * first, 0 * first)) == (True, False, False)


def bring(workspace, *films):
    records = [case_record(film.stem, video=film.name) for film in films]
    import_cases(workspace, write_lines(films[0].with_name("cases.jsonl"), records))
    accept_all(workspace)


def splits_in(release):
    return {case["id"]: path.stem for path in release.folder.glob("*.jsonl") for case in read_lines(path)}


@pytest.mark.parametrize("original", ["kept", "withdrawn", "deleted"])
def test_a_copy_follows_its_film_into_the_split_of_an_earlier_release(workspace, tmp_path, original):
    bring(workspace, film := write_film(tmp_path / "film.mp4", 1))
    export(workspace, "v1", tmp_path / "v1")
    if original == "withdrawn":
        withdraw_cases(workspace, ["film"], "It is unclear")
    if original == "deleted":
        film.unlink()
    bring(workspace, write_film(tmp_path / "copy.mp4", 1, change=boxed), write_film(tmp_path / "other.mp4", 2, 2.02))
    splits = splits_in(export(workspace, "v2", tmp_path / "v2", Choice(shares={"train": 1.0})))
    assert (splits["copy"], splits["other"]) == ("test", "train")


def test_copies_that_earlier_releases_parted_are_refused_until_they_are_dealt_afresh(workspace, tmp_path, monkeypatch):
    films = write_film(tmp_path / "a.mp4", 1), write_film(tmp_path / "b.mp4", 1, change=boxed)
    bring(workspace, *films)
    with monkeypatch.context() as unaware:
        unaware.setattr("inference.video.likeness.alike", lambda *_: False)
        assert len(export(workspace, "v1", tmp_path / "v1", HALVES).splits) == 2
    shutil.rmtree(workspace.folder / "derived")
    with pytest.raises(ReelproofError, match="they are one film"):
        export(workspace, "v2", tmp_path / "v2", HALVES)
    assert export(workspace, "v2", tmp_path / "v2", Choice(shares=HALVES.shares, resplit=True)).splits == {"test": 2}
