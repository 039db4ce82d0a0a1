import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inference.subtitles.cues import Cue, retimed
from inference.subtitles.finding import Subtitles
from inference.subtitles.reading import read_subtitles
from inference.video.reader import Video
from inference.video.sound import SPEECH_RATE, mono_blocks
from pipelines.dialogue.choosing import Dialogue, dialogue_of
from pipelines.dialogue.speech import TICK, find_speech
from pipelines.dialogue.timing import Fit, fit
from tests.films import write_numbered

RATES = [1, 25 / 23.976, 23.976 / 25, 24 / 25]


def conversation(seed, length=1200):
    """Cues that linger after their lines, and speech that also has sounds which no cue is for."""
    chance, cues, speech, now = random.Random(seed), [], np.zeros(int(length / TICK), np.float32), 40.0
    while now < length - 20:
        lasts = chance.uniform(0.6, 4)
        speech[int(now / TICK) : int((now + lasts) / TICK)] = 0.95
        if chance.random() < 0.85:
            cues.append(Cue(now - chance.uniform(0, 0.2), now + lasts + chance.uniform(0, 0.5), "Words."))
        now += lasts + 0.6 + chance.expovariate(0.4)
    return cues, speech


@settings(max_examples=25)
@given(st.integers(0, 99), st.floats(-30, 30), st.sampled_from(RATES))
def test_shifted_or_stretched_subtitles_come_back(seed, shift, rate):
    cues, speech = conversation(seed)
    found = fit(wrong := retimed(cues, shift, rate), speech)
    back = retimed(wrong, found.shift, found.rate)
    assert max(abs(a.start - b.start) for a, b in zip(back, cues, strict=True)) <= 0.35
    assert fit(cues, speech) == Fit("right")


@pytest.mark.parametrize("seed", range(4))
def test_subtitles_of_another_film_or_cut_are_wrong(seed):
    cues, speech = conversation(seed)
    assert "no shift" in fit(conversation(seed + 50)[0], speech).cause
    assert "another cut" in fit(cues[:150] + retimed(cues[150:], 8), speech).cause


def test_what_cannot_be_checked_is_left_alone():
    cues, speech = conversation(0)
    unchecked = [fit(cues, speech[:0]), fit(cues, 0 * speech), fit(cues[:3], speech)]
    assert {(each.verdict, each.shift) for each in unchecked} == {("unchecked", 0)}


def test_real_subtitles_on_real_speech(media):
    film = media / "films" / "tears_of_steel.mp4"
    cues, speech = read_subtitles(film.with_suffix(".srt")), find_speech(Video(film))
    assert fit(cues, speech).verdict == "right"
    for shift, rate in [(-12, 1), (30, 1), (0, 25 / 23.976), (0, 23.976 / 25)]:
        found = fit(wrong := retimed(cues, shift, rate), speech)
        assert [cue.start for cue in retimed(wrong, found.shift, found.rate)] == pytest.approx(
            [cue.start for cue in cues], abs=0.3
        )
    assert "may still be" in fit(retimed(cues, -5, 24 / 25), speech).cause
    cancelling = fit(retimed(cues, 2.25, 23.976 / 25), speech)
    assert cancelling.verdict == "right" and "may still be" in Dialogue(cues, "file", cancelling).remark
    assert fit(read_subtitles(media / "subtitles" / "sintel" / "sintel-en.vtt"), speech).verdict == "wrong"


def test_sound_is_on_the_picture_s_clock(tmp_path):
    video = Video(write_numbered(tmp_path / "late.mkv", [number / 4 for number in range(48)], start=30, tone_at=8))
    for start in (0, 7):
        samples = np.concatenate(list(mono_blocks(video, (start, 12), 5000)))
        assert start + np.flatnonzero(np.abs(samples) > 0.3)[0] / SPEECH_RATE == pytest.approx(8, abs=0.03)


@pytest.mark.weights
def test_a_film_whose_subtitles_do_not_fit_is_transcribed(media):
    from inference.models.whisper import Whisper

    whisper, video = Whisper("openai/whisper-base"), Video(media / "films" / "tears_of_steel.mp4")
    other = Subtitles("file", read_subtitles(media / "subtitles" / "sintel" / "sintel-en.vtt"))
    dialogue = dialogue_of(video, other, lambda: whisper)
    [line] = [cue for cue in dialogue.cues if "robot hand" in cue.text]
    assert (dialogue.source, "set aside" in dialogue.remark) == ("transcribed", True)
    assert line.span == pytest.approx((30.8, 34), abs=0.5)
    grunting = dialogue_of(Video(media / "films" / "big_buck_bunny.mp4"), None, lambda: whisper)
    assert (grunting.source, grunting.cues) == ("none", [])
