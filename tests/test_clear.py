"""CLEAR's fast path against the paper's four plain passes, on real weights in float32."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoProcessor
from transformers.video_utils import VideoMetadata

from inference.clear.chat import ClearChat
from inference.clear.steering import Steering
from inference.models.chat import Request
from inference.models.local import LocalChat
from inference.models.smolvlm import SmolVLM
from inference.prompts import build_prompt, query_in
from inference.video.reader import Video
from pipelines.sample_film import story, write_film

MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
TIMES, DURATION = [5, 12, 18, 26, 32, 40], 44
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
def backbone():
    return SmolVLM(MODEL, "float32")


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    write_film(path := tmp_path_factory.mktemp("story") / "story.mp4", story()[:5])
    return path


@pytest.fixture(scope="module")
def asked(film):
    frames = [replace(frame, image=frame.image.resize((512, 512))) for frame in Video(film).frames_at(TIMES)]
    prompt = build_prompt(QUESTION, OPTIONS)
    return Request(prompt, frames, DURATION, "Answer:", query=query_in(prompt, QUESTION, OPTIONS))


@torch.inference_mode()
def oracle(request, alpha, tau, layers):
    """The model's own processor and forward pass, whole attention matrices, and no cache."""
    model, processor = SmolVLM(MODEL, "float32").model, AutoProcessor.from_pretrained(MODEL)
    model.model.text_model.config._attn_implementation = "eager"

    def inputs(frames):
        text = f"<|im_start|>User: {'<video>' * bool(frames)}{request.text}<end_of_utterance>\nAssistant: Answer:"
        if not frames:
            return processor.tokenizer(text, return_tensors="pt")
        times = VideoMetadata(
            total_num_frames=DURATION, fps=1, duration=DURATION, frames_indices=[each.time for each in frames]
        )
        videos = {"videos": [[each.image for each in frames]], "video_metadata": [times]}
        return processor(text=text, **videos, do_sample_frames=False, do_resize=False, return_tensors="pt")

    def run(given, added=None):
        states, attention, blocks = {}, [], model.model.text_model.layers

        def after(layer, output):
            states[layer] = output[0, -1].clone()
            output[0, -1] += added[layer] if added else 0

        hooks = [blocks[at].register_forward_hook(lambda _, __, output, at=at: after(at, output)) for at in layers]
        hooks += [
            blocks[at].self_attn.register_forward_hook(lambda _, __, output: attention.append(output[1][0]))
            for at in layers
        ]
        logits = model(**given, use_cache=False).logits[0, -1]
        for hook in hooks:
            hook.remove()
        return logits, states, torch.stack(attention).mean(dim=(0, 1))

    whole = inputs(request.frames)
    ids = whole["input_ids"][0].tolist()
    _, full, attention = run(whole)
    query = processor.tokenizer.encode(" " + request.text[request.query.start : request.query.stop])
    first = next(at for at in range(len(ids)) if ids[at : at + len(query)] == query)
    visual = torch.tensor([at for at, token in enumerate(ids) if token == model.config.image_token_id]).reshape(3, -1)
    clip = int(torch.stack([attention[first : first + len(query), tokens].mean() for tokens in visual]).argmax())
    probes = [run(inputs(frames))[1] for frames in ([], request.frames[2 * clip : 2 * clip + 2])]
    far = [[1 - float(torch.cosine_similarity(full[at], probe[at], dim=0)) for at in layers] for probe in probes]
    added = {
        at: sum(alpha * (each[n] > tau) * (full[at] - probe[at]) for probe, each in zip(probes, far, strict=True))
        for n, at in enumerate(layers)
    }
    return run(whole, added)[0], clip, far


@pytest.mark.weights
def test_the_fast_path_equals_four_plain_passes_with_some_gates_firing(backbone, asked):
    plain, unsteered = (chat := ClearChat(backbone)).prefill(asked, Steering(alpha=0))
    tau = float(torch.tensor(list(unsteered.distances.values())).quantile(0.5))
    state, trace = chat.prefill(asked, Steering(alpha=0.5, tau=tau))
    logits, clip, distances = oracle(asked, 0.5, tau, trace.layers)
    assert {fired for probe in trace.gates.values() for fired in probe} == {True, False}
    assert trace.salient == [[(0, 15), (15, 29), (29, 44)][clip]]
    assert torch.allclose(torch.tensor(list(trace.distances.values())), torch.tensor(distances), atol=2e-4)
    assert (state.logits[0] - logits).abs().max() < 0.01 < 0.2 < (plain.logits[0] - logits).abs().max()


@pytest.mark.weights
def test_alpha_zero_is_the_baseline_and_a_reply_can_be_continued(backbone, asked):
    open_ended = replace(asked, text="Describe the video.", frames=asked.frames[:2], query=None)
    [baseline], [unsteered] = (
        chat.reply([open_ended], 10) for chat in (LocalChat(backbone), ClearChat(backbone, Steering(alpha=0, tau=0)))
    )
    assert (unsteered.text, unsteered.trace["changed"]) == (baseline.text, False)
    chat = ClearChat(backbone, Steering(alpha=0.5, tau=0))
    [begun], [whole] = (chat.reply([open_ended], tokens) for tokens in (3, 10))
    assert chat.reply([replace(open_ended, reply_start=begun.text)], 7)[0].text == whole.text
