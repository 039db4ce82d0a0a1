import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.errors import ReelproofError
from inference.subtitles.cues import Cue, as_srt, retimed
from inference.subtitles.finding import Subtitles, embedded_cues, own_subtitles, subtitles_beside
from inference.subtitles.reading import read_subtitles
from inference.video.reader import Video
from tests.films import write_numbered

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


VTT = """WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

NOTE before the cues

first
00:01.000 --> 00:02.000 line:0 align:start
<v Ann><c.loud>Where</c> <00:01.500>is it?</v>

NOTE between the cues,
on two lines

the second cue
00:00:07.250 --> 00:00:09.500
Under&nbsp;the
bridge.
"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:07.25,0:00:09.50,Default,,0,0,0,,{\an8}Under the\Nbridge.
Comment: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,Not shown
Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,{\p1}m 0 0 l 9 9{\p0}
Dialogue: 0,0:00:01.00,0:00:02.00,Default,Ann,0,0,0,,{\i1}Where{\i0} is it?
"""


@pytest.mark.parametrize("text", [VTT, ASS])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r\r\n"])
def test_webvtt_and_ass_are_told_by_their_content(tmp_path, text, encoding, line_end):
    (tmp_path / "misnamed.srt").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert read_subtitles(tmp_path / "misnamed.srt") == CUES


@given(
    st.lists(
        st.sampled_from(
            [
                "Room\n101",
                "10",
                "{sighs}",
                "At 00:01:02,000 or 00:01:05,000",
                "<Ann> hi",
                "if a < b and c > d",
                "x <b or y> z",
                "One\n\ntwo",
            ]
        ),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(["srt", "unnumbered", "vtt"]),
)
def test_text_that_looks_like_structure_is_kept(tmp_path, texts, form):
    blocks = [
        f"{n}\n" * (form == "srt") + f"00:00:0{n}.000 --> 00:00:0{n}.900\n{text}\n" for n, text in enumerate(texts, 1)
    ]
    (tmp_path / "a.srt").write_text("WEBVTT\n\n" * (form == "vtt") + "\n".join(blocks))
    assert [cue.text for cue in read_subtitles(tmp_path / "a.srt")] == [" ".join(text.split()) for text in texts]


@pytest.mark.parametrize(
    ("broken", "line"), [(("0:00:09.50,", ""), 6), (("0:00:02.00", "soon"), 9), (("Start, End", "End, Start"), 5)]
)
def test_an_ass_line_that_cannot_be_read_is_named(tmp_path, broken, line):
    (tmp_path / "a.ass").write_text(ASS.replace(*broken))
    with pytest.raises(ReelproofError, match=f"line {line}:"):
        read_subtitles(tmp_path / "a.ass")


def test_every_real_file_gives_as_many_cues_as_it_has_times(media):
    for path in [*media.glob("subtitles/*/*"), *media.glob("films/*.srt")]:
        data = path.read_bytes().replace(b"\0", b"")
        assert len(read_subtitles(path)) == data.count(b"-->") + data.count(b"Dialogue:"), path
    folder = media / "subtitles"
    english = read_subtitles(folder / "tears_of_steel" / "TOS-en.srt")
    assert read_subtitles(folder / "awkward" / "made_tears_of_steel_en.ass") == english
    assert [cue.span for cue in read_subtitles(folder / "tears_of_steel" / "TOS-en.vtt")] == [
        cue.span for cue in english
    ]


@pytest.mark.parametrize(("name", "codec", "start"), [("a.mkv", "subrip", 0), ("a.mkv", "webvtt", 30)])
def test_an_embedded_track_is_read_on_the_picture_s_clock(tmp_path, name, codec, start):
    plain = write_numbered(tmp_path / "plain.mkv", [number / 4 for number in range(40)], start=start)
    (tmp_path / "lines").write_text(
        as_srt(retimed(CUES, start), (0, 99))
        if codec == "subrip"
        else VTT.replace("00:01.", "00:31.").replace("00:02.", "00:32.").replace(":07.", ":37.").replace(":09.", ":39.")
    )
    with av.open(plain) as pictures, av.open(tmp_path / "lines") as lines, av.open(tmp_path / name, "w") as out:
        streams = {each: out.add_stream_from_template(each.streams[0]) for each in (pictures, lines)}
        for source, stream in streams.items():
            for packet in source.demux():
                if packet.size:
                    packet.stream = stream
                    out.mux(packet)
    assert own_subtitles(Video(tmp_path / name)) == Subtitles("embedded", CUES)


def test_real_embedded_tracks(media):
    cues = embedded_cues(Video(media / "awkward" / "made_embedded_subtitles.mkv"))
    assert (len(cues), cues[0]) == (4, Cue(1, 2.5, "You're a jerk, Thom."))
    assert embedded_cues(Video(media / "films" / "popeye_part1.mkv")) == []


def test_a_scene_s_srt_starts_with_the_scene(tmp_path):
    (tmp_path / "scene.srt").write_text(as_srt(CUES, (5, 20)))
    assert read_subtitles(tmp_path / "scene.srt") == [Cue(2.25, 4.5, "Under the bridge.")]


@pytest.mark.parametrize("piece", ["1:", "<rt>", "<b ", "1"])
def test_a_very_long_line_is_read_in_one_pass(tmp_path, piece):
    (tmp_path / "a.srt").write_text(f"1\n00:00:01,000 --> 00:00:02,000\n{piece * 200_000} end")
    assert read_subtitles(tmp_path / "a.srt")[0].text.endswith("end")
