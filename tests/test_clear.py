"""CLEAR's settings, and what its steerings share. The fast path is held to the oracle in test_backbones.py."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.clear.chat import ClearChat
from inference.clear.checks import sample_request
from inference.clear.steering import Steering
from inference.models.chat import load_backbone
from inference.models.local import LocalChat
from inference.prompts import build_prompt, query_in
from tests.tiny_models import LAYERS, write_checkpoint

QUESTION, OPTIONS = "Which comes last?", ["A star", "A heart", "A house"]


@given(st.integers(1, 300))
def test_clips_cover_the_frames_evenly(frames):
    clips = Steering.clips(frames)
    assert [frame for clip in clips for frame in clip] == list(range(frames))
    assert max(map(len, clips)) - min(map(len, clips)) <= 1
    assert (len(clips), Steering.salient(len(clips))) == (16, 4) if frames >= 32 else len(clips) == max(1, frames // 2)


def test_the_paper_s_layers():
    assert (Steering().layers(36), Steering().layers(2)) == (range(28, 36), range(1, 2))


@pytest.mark.parametrize("clues", [False, True])
def test_the_query_is_the_question_and_its_options_even_if_the_subtitles_repeat_them(clues):
    for options, ending in [(OPTIONS, "C. A house"), (None, QUESTION)]:
        prompt = build_prompt(QUESTION, options, subtitles=f"1s~2s: {QUESTION}\nA. A star", clues=clues)
        query = query_in(prompt, QUESTION, options)
        assert prompt[: query.start].endswith("\n\nQuestion: ")
        assert prompt[query.start : query.stop].endswith(ending)


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return load_backbone(write_checkpoint(tmp_path_factory.mktemp("model"), "qwen3_vl"), "float32")


@pytest.fixture(scope="module")
def asked():
    return sample_request(16, (80, 48))


@contextmanager
def runs_of(module):
    """The number of tokens in each run of a layer."""
    lengths = []
    with module.register_forward_hook(lambda _, __, output: lengths.append(output.shape[-2])):
        yield lengths


STRONG = Steering(alpha=2, tau=0)
STUDY = [
    Steering(alpha=0),
    STRONG,
    Steering(alpha=2, tau=0, probes=("question",)),
    Steering(alpha=2, tau=0, probes=("salient",)),
    Steering(alpha=2, tau=0, probes=()),
    Steering(alpha=2, tau=0, block=(0, 0.3)),
    Steering(alpha=2, tau=0, block=(0.4, 0.7)),
]


def test_steerings_together_reply_as_each_does_alone(backbone, asked):
    together = ClearChat(backbone).replies_under(asked, STUDY, 5)
    assert together == [ClearChat(backbone, steering).reply([asked], 5)[0] for steering in STUDY]
    assert together[0].text == together[4].text == LocalChat(backbone).reply([asked], 5)[0].text
    assert len({reply.text for reply in together}) > 3
    assert [list(reply.trace["gates"]) for reply in together[2:5]] == [["question"], ["salient"], []]
    assert [reply.trace["changed"] for reply in together[:2]] == [False, True]


def test_steerings_share_their_passes_and_so_does_a_reply_that_is_continued(backbone, asked):
    chat = ClearChat(backbone)
    with runs_of(backbone.decoder.layers[0]) as lengths:
        replies = chat.replies_under(asked, STUDY, 1)
    views = {str(reply.trace["salient"]) for reply in replies if "salient" in reply.trace["gates"]}
    assert len(views) > 1
    assert sum(length > 1 for length in lengths) == len(["video", "its question", "question alone", *views])
    assert lengths.count(1) == 5
    with runs_of(backbone.decoder.layers[0]) as lengths:
        chat.replies_under(replace(asked, reply_start="Answer: A B"), [STUDY[5]], 1)
    assert lengths == [1, 2]


def test_a_continued_reply_goes_on_from_the_steered_cache(backbone, asked):
    chat, given = ClearChat(backbone), backbone.vocabulary.plain(" A B")
    state, _ = chat.prefill(asked, STRONG)
    for token in given:
        state = backbone.step(state, [token])
    begun = replace(asked, reply_start="Answer: A B")
    steered, unsteered = (chat.prefill(begun, steering)[0].logits for steering in (STRONG, Steering(alpha=0)))
    assert (steered - state.logits).abs().max() < 1e-4 < 1e-3 < (steered - unsteered).abs().max()


def test_a_probe_stops_at_the_last_steered_layer_and_one_not_asked_for_is_not_run(backbone, asked):
    with runs_of(backbone.decoder.layers[0]) as first, runs_of(backbone.decoder.layers[LAYERS - 1]) as last:
        ClearChat(backbone, Steering(alpha=0, probes=("question",), block=(0, 0.5))).reply([asked], 1)
    assert (len(first), len(last)) == (3, 2)


def test_another_question_does_not_run_the_video_again(backbone, asked):
    chat, other = ClearChat(backbone, STRONG), replace(asked, text="Describe the video.", query=None)
    with runs_of(backbone.decoder.layers[0]) as lengths:
        replies = chat.reply([asked, other], 3)
    assert lengths.count(max(lengths)) == 1
    assert replies[1:] == ClearChat(backbone, STRONG).reply([other], 3)


@pytest.mark.parametrize("frames", [1, 2, 3, 7, 17, 40])
def test_salient_clips_end_between_pairs_of_frames(backbone, frames):
    request = sample_request(frames, (32, 32))
    [reply] = ClearChat(backbone).reply([request], 1)
    edges = [edge / request.duration * frames for span in reply.trace["salient"] for edge in span]
    assert len(edges) == 2 * Steering.salient(len(Steering.clips(frames)))
    assert all(edge == pytest.approx(frames) or edge == pytest.approx(2 * round(edge / 2)) for edge in edges)
