"""Finding a benchmark's videos and subtitles."""

import json

import pytest
from PIL import Image

from inference.datasets import VideoFinder, open_dataset
from inference.errors import ReelproofError
from inference.subtitles.cues import Cue
from inference.subtitles.for_cases import SubtitleFinder
from inference.video.reader import Video
from tests.films import number_on, numbered
from tests.published import published, write


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(str(path))
    return path


def video_of(path, name, videos=None):
    return VideoFinder(path, videos).find(open_dataset(path, name).cases[0])


@pytest.mark.parametrize(
    ("name", "video"),
    {
        "videomme": "data/v.mkv",
        "mlvu": "video/4_count/v.mp4",
        "longvideobench": "videos/v.MP4",
        "lvbench": "videos/00000/v.webm",
        "videoevalpro": "videos_filtered/v.mp4",
        "nextqa": "NExTVideo/0101/4000000001.mp4",
        "nextgqa": "4000000001.avi",
        "mvbench": "video/data0613/star/Charades_v1_480/v.mp4",
        "cinepile": "videos/v.mp4",
        "videovista": "merged/v.0.mp4",
    }.items(),
)
def test_videos_are_found_in_the_published_layout_or_first_under_the_folder_given(tmp_path, name, video):
    path = published(tmp_path / "set", name)
    assert video_of(path, name) is None
    beside = touch(tmp_path / "set" / video)
    assert video_of(path, name) == video_of(tmp_path / "set", name) == beside
    elsewhere = touch(tmp_path / "disk" / "part 2" / beside.with_suffix(".mov").name)
    assert video_of(path, name, tmp_path / "disk") == elsewhere


def test_a_namesake_is_not_taken_for_the_video(tmp_path):
    path = published(tmp_path, "mvbench", {"start": None, "end": None}, file="json/moving_count.json")
    touch(tmp_path / "video/perception/videos/v.mp4")
    assert video_of(path, "mvbench") is None
    path = published(tmp_path, "mlvu")
    touch(tmp_path / "disk/a/3_ego/v.mp4"), touch(tmp_path / "disk/a/5_order/v.mp4")
    with pytest.raises(ReelproofError, match=r"could be .*3_ego.* or .*5_order"):
        video_of(path, "mlvu", tmp_path / "disk")
    own = touch(tmp_path / "disk/a/4_count/v.mp4")
    assert video_of(path, "mlvu", tmp_path / "disk") == own


def test_a_video_that_is_cut_to_its_window_is_not_cut_again(tmp_path):
    touch(tmp_path / "video/star/Charades_segment/v.mp4")
    assert video_of(published(tmp_path, "mvbench"), "mvbench") is None
    cut = touch(tmp_path / "star/Charades_segment/v_1.5_7.0.mp4")
    path = published(tmp_path, "mvbench", {"video": cut.name})
    assert (open_dataset(path, "mvbench").cases[0].window, video_of(tmp_path, "mvbench")) == (None, cut)
    assert video_of(path, "mvbench") == cut


def test_a_folder_of_frames_is_a_video_of_three_a_second(tmp_path, monkeypatch):
    monkeypatch.setenv("REELPROOF_CACHE", str(tmp_path / "cache"))
    path = published(tmp_path, "mvbench", {"video": "show_clip_01"}, file="json/episodic_reasoning.json")
    (folder := tmp_path / "video/tvqa/frames_fps3_hq/show_clip_01").mkdir(parents=True)
    assert video_of(path, "mvbench") is None
    for frames in (12, 24):
        for number in range(frames):
            Image.fromarray(numbered(number)).save(folder / f"{number + 1}.jpg")
        video = Video(video_of(path, "mvbench"))
        assert video.duration == pytest.approx(frames / 3)
        assert [number_on(frame.image) for frame in video.frames_at([0, 1.5, 3.9])] == [0, 4, 11]


def cues_of(path, name, film):
    return SubtitleFinder(path).find(open_dataset(path, name).cases[0], Video(film))


def test_videomme_s_subtitles_lose_their_tags_and_may_be_absent(tmp_path, film):
    path = published(tmp_path / "set", "videomme")
    assert cues_of(path, "videomme", film) == []
    touch(tmp_path / "set/subtitle/v.srt").write_text(
        '1\n00:00:01,000 --> 00:00:02,000\n<font color="white" size=".72c">Hello</font>\n\n'
        "2\n00:00:03,000 --> 00:00:04,000\nNo tag\n"
    )
    assert cues_of(path, "videomme", film) == [Cue(1, 2, "Hello"), Cue(3, 4, "No tag")]


def test_longvideobench_s_subtitles_move_to_the_video_s_clock(tmp_path, film):
    path = published(tmp_path / "set", "longvideobench", {"starting_timestamp_for_subtitles": 60})
    with pytest.raises(ReelproofError, match=r"v_0: subtitles/v_en\.json is neither beside"):
        cues_of(path, "longvideobench", film)
    cues = [
        {"start": "00:00:10.000", "end": "00:00:12.000", "line": "Before the video"},
        {"start": "00:00:59.000", "end": "00:01:01.500", "line": "Across\nits start"},
        {"timestamp": [63, 64.5], "text": " Whole seconds"},
        {"timestamp": [68.0, None], "text": "No end"},
        {"timestamp": [75.0, 76.0], "text": "After it"},
    ]
    file = write(tmp_path / "set/subtitles/v_en.json", cues)
    assert cues_of(path, "longvideobench", film) == [
        Cue(0, 1.5, "Across its start"),
        Cue(3, 4.5, "Whole seconds"),
        Cue(8, 10, "No end"),
    ]
    file.write_text(json.dumps([*cues, {"start": "soon", "line": "?"}]))
    with pytest.raises(ReelproofError, match="item 6: needs start, end and line"):
        cues_of(path, "longvideobench", film)


def test_cinepile_s_subtitles_cover_the_clip(tmp_path, film):
    assert cues_of(published(tmp_path, "cinepile"), "cinepile", film) == [Cue(0, 10, "A: Hello. Bye.")]
