import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.errors import ReelproofError
from inference.subtitles.cues import Cue
from inference.subtitles.finding import subtitles_beside
from inference.subtitles.reading import read_subtitles

CLEAN = "1\n00:00:01,000 --> 00:00:02,000\nWhere is it?\n\n2\n00:00:07,250 --> 00:00:09,500\nUnder the\nbridge.\n"
CUES = [Cue(1, 2, "Where is it?"), Cue(7.25, 9.5, "Under the bridge.")]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n\n", "\n").encode(),
        CLEAN.replace("\n", "\n\n").encode(),
        CLEAN.replace("00:00:07,250 --> 00:00:09,500", "00:00:7,250 --> 00:00:9,50").encode(),
        CLEAN.replace(",000", "").encode(),
        CLEAN.replace(",", ".").encode(),
        CLEAN.replace("1\n00", "00").replace("2\n00", "00").encode(),
        CLEAN.replace("Where", '<font color="red"><i>Where</i></font>').encode(),
        CLEAN.replace(
            "\n2\n", "\n2\n00:00:03,000 --> 00:00:04,000\n\n3\n00:00:05,000 --> 00:00:06,000\n\n4\n"
        ).encode(),
    ],
)
def test_a_file_as_people_save_it_gives_every_cue(tmp_path, saved):
    (tmp_path / "a.srt").write_bytes(saved)
    assert read_subtitles(tmp_path / "a.srt") == CUES


@given(
    st.lists(st.tuples(st.integers(0, 10**7), st.sampled_from(["Ça va?", "1984", "Привет, мир", "a < b"])), max_size=9)
)
def test_cues_come_back_as_written(tmp_path, written):
    def time(ms):
        return f"{ms // 3600000:02}:{ms // 60000 % 60:02}:{ms // 1000 % 60:02},{ms % 1000:03}"

    written = sorted(written, key=lambda cue: cue[0])
    blocks = [f"{n}\n{time(ms)} --> {time(ms + 900)}\n{text}\n" for n, (ms, text) in enumerate(written, 1)]
    (tmp_path / "a.srt").write_text("\n".join(blocks), encoding="utf-8")
    assert read_subtitles(tmp_path / "a.srt") == [Cue(ms / 1000, (ms + 900) / 1000, text) for ms, text in written]


@pytest.mark.parametrize(
    ("text", "cause"), [("Just words.", "has no line like"), (CLEAN.replace("09,500", "x"), "line 6")]
)
def test_an_unreadable_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "a.srt").write_text(text)
    with pytest.raises(ReelproofError, match=cause):
        read_subtitles(tmp_path / "a.srt")


def test_the_video_s_own_subtitles_are_chosen(tmp_path):
    video = tmp_path / "film [1].mp4"
    for name in ["film [1].part2.srt", "film [1] b.srt"]:
        (tmp_path / name).touch()
    assert subtitles_beside(video) is None
    for name in ["film [1].de.srt", "film [1].en.srt", "Film [1].SRT"]:
        (tmp_path / name).touch()
        assert subtitles_beside(video).name == name


def test_real_files_in_many_encodings(media):
    folder = media / "subtitles"
    assert {len(read_subtitles(path)) for path in (folder / "tears_of_steel").glob("*.srt")} == {76}
    for made, source in {
        "windows_1252": "fr-Goofy",
        "utf16_be_bom": "ru",
        "utf8_bom": "de",
        "no_indexes": "en",
    }.items():
        assert read_subtitles(folder / "awkward" / f"made_{made}.srt") == read_subtitles(
            folder / "tears_of_steel" / f"TOS-{source}.srt"
        )
