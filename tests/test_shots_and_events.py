import csv
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inference.video.reader import Video
from pipelines.events import LONGEST_EVENT, find_events
from pipelines.ingest import SampledFrames, ingest
from pipelines.shots import Shot, detect_shots, miniatures_of, shots_from
from tests.films import blend, number_on, pan, write_edit, write_numbered


def openings(shots):
    return [(pytest.approx(shot.start, abs=0.2), shot.opens_with) for shot in shots[1:]]


@settings(max_examples=8)
@given(st.lists(st.integers(8, 90), min_size=1, max_size=6), st.sampled_from([0, 0.3, 2]))
def test_cuts_are_found_on_the_exact_frame(tmp_path, lengths, speed):
    pictures = [picture for seed, length in enumerate(lengths) for picture in pan(seed, length, speed)]
    shots = detect_shots(Video(write_edit(tmp_path / "a.mp4", pictures)))
    assert [round(shot.end * 24) for shot in shots] == list(accumulate(lengths))


def test_dissolves_and_fades_are_found(tmp_path):
    a, b, c = pan(1, 120, 0.05), pan(2, 156, 0.05), pan(3, 120, 0.05)
    black = [np.zeros_like(a[0])] * 24
    edit = [*a[:84], *blend(a[84:], b[:36]), *b[36:132], *blend(b[132:], black), *blend(black, c[:24]), *c[24:]]
    assert openings(detect_shots(Video(write_edit(tmp_path / "a.mp4", edit)))) == [(4.25, "dissolve"), (10.0, "fade")]


def test_a_flash_and_a_change_of_light_are_no_cuts(tmp_path):
    pictures = pan(1, 200)
    pictures[50:52] = [np.full_like(pictures[0], 255)] * 2
    pictures[120:] = [(picture * 0.7).astype(np.uint8) for picture in pictures[120:]]
    assert len(detect_shots(Video(write_edit(tmp_path / "a.mp4", pictures)))) == 1


def test_shots_do_not_depend_on_how_decoding_was_divided(tmp_path):
    video = Video(write_edit(tmp_path / "a.mp4", [picture for seed in range(45) for picture in pan(seed, 72)]))
    times, frames = (np.concatenate(each) for each in zip(*video.scan(miniatures_of), strict=True))
    for parts in (1, 7, 500):
        shots = shots_from(
            zip(np.array_split(times, parts), np.array_split(frames, parts), strict=True), video.duration
        )
        assert [shot.start for shot in shots] == [3.0 * shot for shot in range(45)]


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([number / 24 for number in range(150)], [12, 36, 60, 84, 108, 132, 149]),
        ([0, 0.5, 3.25, 3.5, 3.75], [1, 1, 1, 3]),
        ([0], [0]),
    ],
)
def test_ingest_keeps_the_frame_in_the_middle_of_each_second(tmp_path, times, expected):
    video = Video(write_numbered(tmp_path / "a.mkv", times))
    ingest(video, tmp_path / "frames.zip")
    sampled = SampledFrames(tmp_path / "frames.zip")
    assert [number_on(frame.image) for frame in sampled.frames(range(len(sampled)))] == expected
    assert [number_on(picture) for picture in sampled.thumbnails(range(len(sampled)))] == expected


def test_real_scene_changes_are_shot_boundaries(media):
    starts = np.array([shot.start for shot in detect_shots(Video(media / "films" / "big_buck_bunny.mp4"))])
    with (media / "ground_truth" / "big_buck_bunny_scenes.csv").open() as file:
        scenes = [(float(row["start"]), float(row["end"])) for row in csv.DictReader(file)]
    assert all(((starts > end - 0.01) & (starts < start + 1.7)).any() for (_, end), (start, _) in pairwise(scenes))
    assert 125 <= len(starts) <= 140


def events_of(takes, cuts, filler=()):
    """`takes` lists, for each second, which of some unrelated pictures it shows."""
    vectors = np.eye(32)[takes] + np.random.default_rng(0).normal(0, 0.02, (len(takes), 32))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    shots = [Shot(start, end, "cut" if start else "start") for start, end in pairwise([0, *cuts, len(takes)])]
    return find_events(shots, vectors.astype(np.float32), np.isin(np.arange(len(takes)), filler))


def test_shots_of_one_thing_are_one_event():
    assert [event.span for event in events_of([0] * 20 + [1] * 20, [5, 12, 20, 30])] == [(0, 20), (20, 40)]


def test_an_uncut_take_is_split_where_it_changes():
    assert [event.span for event in events_of([0] * 17 + [1] * 20, [])] == [(0, 17), (17, 37)]


def test_credits_are_one_filler_event():
    events = events_of([0] * 10 + [1] * 10 + [2] * 10, [10, 20], filler=range(10, 30))
    assert [(event.span, event.filler) for event in events] == [((0, 10), False), ((10, 30), True)]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 150), st.booleans()), min_size=1, max_size=8))
def test_events_cover_the_video_and_none_is_too_long(parts):
    takes = [picture for picture, length, _ in parts for _ in range(length)]
    ends = list(accumulate(length for _, length, _ in parts))
    events = events_of(takes, [end for end, (*_, cut) in zip(ends[:-1], parts, strict=False) if cut])
    assert [event.start for event in events] == [0, *(event.end for event in events[:-1])]
    assert events[-1].end == len(takes)
    assert all(0 < event.end - event.start <= LONGEST_EVENT for event in events)
