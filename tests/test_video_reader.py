from bisect import bisect_right
from fractions import Fraction
from itertools import accumulate

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inference.errors import VideoError
from inference.video.playable import plays_in_browser, write_playable
from inference.video.reader import Video
from tests.films import HEIGHT, WIDTH, number_on, numbered, write_numbered, write_video

STEADY = [number / 24 for number in range(200)]
UNSTEADY = [ticks / 24 for ticks in accumulate([0] + [1] * 60 + [4] * 30 + [70] + [2] * 60)]
B_FRAMES = {"bf": "3", "x264-params": "b-adapt=0:scenecut=0"}
KINDS = {
    "h264.mp4": (STEADY, "libx264", {"options": B_FRAMES}),
    "open_gop.mp4": (STEADY, "libx264", {"options": {"bf": "3", "x264-params": "open-gop=1:b-adapt=0:scenecut=0"}}),
    "intra_refresh.mkv": (STEADY, "libx264", {"options": {"x264-params": "intra-refresh=1"}}),
    "one_keyframe.mp4": (STEADY, "libx264", {"options": {"g": "9999", "x264-params": "scenecut=0"}}),
    "variable.mp4": (UNSTEADY, "libx264", {"options": B_FRAMES}),
    "variable.mkv": (UNSTEADY, "libx264", {"options": B_FRAMES}),
    "fragmented.mp4": (STEADY, "libx264", {"muxer": {"movflags": "frag_keyframe+empty_moov"}}),
    "late_start.mkv": (STEADY, "libx264", {"start": 30}),
    "no_index.mkv": (STEADY, "libx264", {"muxer": {"live": "1"}}),
    "hevc.mov": (STEADY, "libx265", {"options": {"x265-params": "log-level=none"}}),
    "vp8.webm": (STEADY, "libvpx", {}),
    "vp9.webm": (UNSTEADY, "libvpx-vp9", {"options": {"deadline": "realtime"}}),
    "mpeg4.avi": (STEADY, "mpeg4", {}),
    "mpeg4_b_frames.avi": (STEADY, "mpeg4", {"options": {"bf": "2"}}),
    "h264.avi": (STEADY, "libx264", {"options": B_FRAMES}),
    "h264.ts": (STEADY, "libx264", {"options": B_FRAMES, "start": 1000}),
    "variable.ts": (UNSTEADY, "libx264", {"start": 5}),
    "wrapping.ts": (STEADY, "libx264", {"start": 2**33 // 90000 - 3}),
    "mpeg2.ts": (STEADY, "mpeg2video", {"options": {"bf": "2"}, "start": 2}),
}


@pytest.fixture(scope="module", params=KINDS)
def known(request, tmp_path_factory):
    times, codec, options = KINDS[request.param]
    return Video(write_numbered(tmp_path_factory.mktemp("video") / request.param, times, codec, **options)), times


def just_after(times):
    """Matroska rounds times to milliseconds."""
    return [time + 0.002 for time in times]


def test_every_frame_is_found_at_its_own_time(known):
    video, times = known
    assert [number_on(frame.image) for frame in video.frames_at(just_after(times))] == list(range(len(times)))
    assert times[-1] < video.duration <= times[-1] + 0.13
    assert number_on(video.frames_at([video.duration])[0].image) == len(times) - 1


@settings(max_examples=25)
@given(st.lists(st.integers(0, 990), min_size=1, max_size=5))
def test_any_times_give_the_frames_on_screen(known, places):
    video, times = known
    asked = [(int(place / 1000 * times[-1] * 24) + 0.5) / 24 for place in places]
    assert [number_on(frame.image) for frame in video.frames_at(asked)] == [bisect_right(times, t) - 1 for t in asked]


def test_a_scan_sees_each_frame_once(known):
    video, times = known
    stretches = video.scan(lambda decoded: [(start, number_on(frame.to_image())) for start, _, frame in decoded])
    seen = [each for stretch in stretches for each in stretch]
    assert [number for _, number in seen] == list(range(len(times)))
    assert [start for start, _ in seen] == pytest.approx(times, abs=0.001)


@settings(max_examples=10)
@given(st.lists(st.integers(0, 990), min_size=1, max_size=12))
def test_a_scan_for_some_times_has_the_frames_on_screen_at_them(known, places):
    video, times = known
    asked = sorted((int(place / 1000 * times[-1] * 24) + 0.5) / 24 for place in places)

    def visit(decoded):
        return [number_on(frame.to_image()) for start, end, frame in decoded for t in asked if start <= t < end]

    seen = [number for stretch in video.scan(visit, only=asked) for number in stretch]
    assert seen == [bisect_right(times, t) - 1 for t in asked]


def test_the_playable_copy_keeps_the_clock(known, tmp_path):
    video, times = known
    write_playable(video, tmp_path / "copy.mp4")
    copy = Video(tmp_path / "copy.mp4")
    assert plays_in_browser(copy)
    assert [number_on(frame.image) for frame in copy.frames_at(just_after(times))] == list(range(len(times)))


def test_a_frame_appears_exactly_at_its_time(film):
    assert [number_on(frame.image) for frame in Video(film).frames_at([0, 31 / 24 - 1e-4, 31 / 24])] == [0, 30, 31]


@pytest.mark.parametrize(("name", "codec"), [("late.mkv", "libx264"), ("late.ts", "mpeg2video")])
def test_the_playable_copy_keeps_sound_with_picture(tmp_path, name, codec):
    write_playable(Video(write_numbered(tmp_path / name, STEADY, codec, start=30, tone_at=3)), tmp_path / "copy.mp4")
    with av.open(tmp_path / "copy.mp4") as container:
        first_loud = next(frame.time for frame in container.decode(audio=0) if np.abs(frame.to_ndarray()).max() > 0.1)
    assert first_loud == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotated_video_is_upright(tmp_path, turns, codec):
    stored = [np.rot90(numbered(number), -turns) for number in range(24)]
    path = write_video(
        tmp_path / "a.mp4", stored, STEADY[:24], codec, prepare=lambda s: s.set_display_rotation(90 * turns)
    )
    write_playable(Video(path), tmp_path / "copy.mp4")
    for video in (Video(path), Video(tmp_path / "copy.mp4")):
        assert (video.width, video.height) == (WIDTH, HEIGHT)
        assert number_on(video.frames_at([0.51], longest=100)[0].image) == 12


def test_non_square_pixels_are_stretched(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    video = Video(write_numbered(tmp_path / "a.mp4", STEADY[:24], prepare=prepare))
    assert (video.width, video.height) == video.frames_at([0])[0].image.size == (256, HEIGHT)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_a_cut_off_file_gives_what_is_there(tmp_path, name):
    muxer = {"movflags": "faststart"} if name == "a.mp4" else None
    path = write_numbered(tmp_path / name, STEADY, options={"bf": "0"}, muxer=muxer)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.75)])
    video = Video(path)
    assert 2 < video.duration < 7
    assert not plays_in_browser(video)
    frames = video.sample(8)
    assert [number_on(frame.image) for frame in frames] == [int(frame.time * 24 + 1e-4) for frame in frames]
    with pytest.raises(VideoError, match="has no frame at 8 s"):
        video.frames_at([8])


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"hello" * 999, "is not a video"), (None, "no such file")]
)
def test_an_unreadable_file_is_named_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(VideoError, match=f"a.mp4: {cause}"):
        Video(tmp_path / "a.mp4")


def test_a_playlist_cannot_make_the_reader_open_another_file(film):
    film.with_name("list.mp4").write_text(f"ffconcat version 1.0\nfile {film.name}\n")
    with pytest.raises(VideoError, match="is not a video"):
        Video(film.with_name("list.mp4"))


def test_files_joined_byte_for_byte_are_refused(tmp_path):
    path = write_numbered(tmp_path / "a.ts", STEADY, start=5)
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(VideoError, match="clock jumps back"):
        list(Video(path).scan(lambda decoded: sum(1 for _ in decoded)))


def test_any_file_name_opens(film):
    assert Video(film.rename("http: l'été 映画 %03d.mp4")).duration == 10


@pytest.mark.parametrize(
    ("name", "duration", "size"),
    [
        ("fragment_starts_at_60s.mp4", 6, (448, 252)),
        ("hevc_dvd_subtitles_no_audio.mkv", 60.06, (640, 478)),
        ("made_cover_art.mp4", 12, (320, 180)),
        ("made_hevc_10bit.mp4", 12, (320, 180)),
        ("made_rotation_90.mp4", 8, (640, 268)),
        ("made_starts_at_30s.mkv", 12, (320, 180)),
        ("made_truncated.mp4", 7.1, (320, 180)),
        ("made_variable_frame_rate.mp4", 12, (320, 180)),
        ("made_vp8.webm", 12, (320, 180)),
    ],
)
def test_real_awkward_files_match_a_plain_decode(media, tmp_path, name, duration, size):
    video = Video(media / "awkward" / name)
    assert (video.duration, (video.width, video.height)) == (pytest.approx(duration, abs=0.1), size)
    from av.video.reformatter import VideoReformatter

    for frame in video.sample(5):
        with av.open(video.path) as container:
            for decoded in container.decode(video=0):
                if decoded.time - video.start > frame.time + 1e-6:
                    break
                shown = decoded
        assert frame.image.tobytes() == video.display.picture(shown, VideoReformatter()).tobytes()
    write_playable(video, tmp_path / "copy.mp4")
    assert plays_in_browser(Video(tmp_path / "copy.mp4"))


def test_cover_art_is_not_video(media):
    with pytest.raises(VideoError, match="only sound or cover art"):
        Video(media / "awkward" / "made_cover_art_audio_only.m4a")
