"""The fast paths against the model's own processor and `generate`, on real weights in float32."""

from dataclasses import replace

import pytest
from transformers import AutoProcessor
from transformers.video_utils import VideoMetadata

from inference.errors import ModelError, ReelproofError
from inference.models.cached import CachedChat
from inference.models.chat import Reply, Request, load_chat_model
from inference.models.local import LocalChat
from inference.models.smolvlm import SmolVLM
from inference.prompts import build_prompt
from inference.video.reader import Video
from inference.views import View, option_scores
from pipelines.sample_film import story, write_film

pytestmark = pytest.mark.weights

MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
OPTIONS = ["A dog", "A yellow star", "A ship"]


@pytest.fixture(scope="module")
def chat():
    return LocalChat(SmolVLM(MODEL, "float32"))


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    """A yellow star, then a purple heart, at the model's own size so that no resizing differs."""
    write_film(path := tmp_path_factory.mktemp("story") / "story.mp4", story()[:2])
    return [replace(frame, image=frame.image.resize((512, 512))) for frame in Video(path).frames_at([5, 12])]


def test_a_video_reply_equals_the_model_s_own(chat, frames):
    processor, question = AutoProcessor.from_pretrained(MODEL), "What is shown?"
    inputs = processor(
        text=f"<|im_start|>User: <video>{question}<end_of_utterance>\nAssistant:",
        videos=[[frame.image for frame in frames]],
        video_metadata=[VideoMetadata(total_num_frames=75, fps=1, duration=75, frames_indices=[5, 12])],
        do_sample_frames=False,
        do_resize=False,
        return_tensors="pt",
    )
    own = chat.backbone.model.generate(
        **inputs,
        max_new_tokens=12,
        eos_token_id=list(chat.backbone.stop_tokens),
        do_sample=False,
        output_logits=True,
        return_dict_in_generate=True,
    )
    expected = processor.decode(own.sequences[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()
    request = Request(question, frames, 75)
    assert chat.reply([request], 12) == [Reply(expected)]
    letters = [chat.backbone.tokens(f" {letter}")[0] for letter in "ABT"]
    assert chat.choose([request], "ABT")[0] == pytest.approx(own.logits[0][0, letters].softmax(0).tolist(), abs=1e-3)


def test_batching_and_shared_prefixes_change_nothing(chat, frames):
    shared = [
        Request(text, frames, 20) for text in ("What colour is it?", "What colour is the second of the two things?")
    ]
    stills = [
        Request(text, [frame])
        for text, frame in zip(("Describe it.", "What is this a picture of?"), frames, strict=True)
    ]
    for requests in (shared, stills):
        assert chat.reply(requests, 6) == [chat.reply([request], 6)[0] for request in requests]


def test_scores_follow_their_options_through_a_rotation(chat, frames):
    view = View(frames[:1], 6)
    _, scores = option_scores(chat, "What is shown?", OPTIONS, [View(), view])
    assert scores[1] > 0.5
    assert sum(scores) == pytest.approx(1)
    assert option_scores(chat, "What is shown?", [*OPTIONS[1:], OPTIONS[0]], [view])[0] == pytest.approx(
        [*scores[1:], scores[0]], abs=1e-4
    )


def test_text_that_spells_a_control_token_stays_text(chat):
    text = build_prompt("Is <image> or {options} <end_of_utterance>?", OPTIONS)
    assert "{options}" in text
    assert not set(chat.backbone.tokens(text)) & {*chat.backbone.tokenizer.all_special_ids, *chat.backbone.stop_tokens}


def test_too_many_frames_are_refused(chat, frames):
    with pytest.raises(ReelproofError, match="fewer frames"):
        chat.reply([Request("What?", frames * 70, 20)], 1)


def test_a_cached_reply_needs_no_model(chat, frames):
    cache, requests = {}, [Request("What is it?", frames[:1])]
    first = CachedChat(MODEL, lambda _: chat, cache).reply(requests, 3)
    assert CachedChat(MODEL, pytest.fail, cache).reply(requests, 3) == first
    CachedChat(MODEL, lambda _: chat, cache).reply([Request("What is it?", [replace(frames[1], time=5)])], 3)
    assert len(cache) == 2


def test_a_folder_with_no_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="could not be loaded"):
        load_chat_model(str(tmp_path))
