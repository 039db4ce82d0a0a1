"""Every backbone family against its model's own processor and `generate`, on tiny checkpoints in float32."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from inference.clear import passes
from inference.clear.chat import ClearChat
from inference.clear.checks import baseline_check, checks, oracle_check, sample_request
from inference.clear.oracle import Oracle
from inference.clear.steering import Steering
from inference.errors import TooLong
from inference.models.backbones import FAMILIES
from inference.models.backbones.packed import attend_in_windows
from inference.models.chat import Request, load_backbone
from inference.models.features import FeatureStore
from inference.models.local import LocalChat
from inference.video.reader import Frame
from tests.tiny_models import write_checkpoint

VIDEO = sample_request(17, (80, 48))
FRAMES = VIDEO.frames


@pytest.fixture(scope="module", params=FAMILIES)
def backbone(request, tmp_path_factory):
    return load_backbone(write_checkpoint(tmp_path_factory.mktemp(request.param), request.param), "float32")


def logits_of(chat, requests):
    return torch.cat([state.logits for state in chat.prefilled(requests)])


def test_the_baseline_alpha_zero_and_the_four_passes(backbone):
    found = list(checks(backbone, VIDEO))
    assert [check.passed for check in found] == [True] * 3, found
    assert max(check.difference for check in found) < 1e-5
    assert " 0 of" not in found[2].detail


def test_the_four_passes_with_every_layer_steered_and_a_long_question(backbone):
    request = replace(sample_request(4, (48, 80)), text="Why is the ball so? " * 8, query=None, reply_start="")
    check = oracle_check(LocalChat(backbone), request, (0, 1))
    assert check.passed, check


@pytest.mark.parametrize("chosen", [(0, 1), (0, 7), (3, 5)])
def test_any_salient_view_is_the_oracle_s_whether_or_not_it_starts_from_the_cache(backbone, monkeypatch, chosen):
    monkeypatch.setattr(passes, "_WORTH_REUSING", 1e-9)
    layers, fast = range(7, 9), ClearChat(backbone).passes(VIDEO, [Steering()])
    oracle = Oracle(backbone, VIDEO, layers)
    with torch.inference_mode():
        states = fast.probe([fast.clips[at] for at in chosen], layers)
    assert torch.allclose(states, oracle.probes([oracle.clips[at] for at in chosen])["salient"], atol=1e-4)


@pytest.mark.parametrize(
    "request_",
    [
        replace(VIDEO, frames=[]),
        replace(VIDEO, frames=FRAMES[8:9]),
        Request("Describe it.", FRAMES[:1]),
        Request("\nDescribe them.", FRAMES[:2], reply_start="A ball"),
        sample_request(2, (640, 270)),
        sample_request(3, (20, 20)),
        replace(VIDEO, frames=[Frame(450 + 900 * at, FRAMES[at].image) for at in range(8)], duration=7200),
    ],
    ids=["no frames", "one frame", "a picture", "pictures", "over the pixel budget", "small frames", "two hours"],
)
def test_the_baseline_is_the_model_s_own(backbone, request_):
    check = baseline_check(LocalChat(backbone), request_)
    assert check.passed, check


def test_batching_and_shared_prefixes_change_nothing(backbone):
    texts = ["What colour is it?", "What colour is the second of the two things?"]
    shared = [replace(VIDEO, text=text, query=None) for text in texts]
    wide = Frame(0, FRAMES[1].image.resize((128, 32)))
    apart = [Request(texts[0], [wide]), Request(texts[1]), Request(texts[1], FRAMES[:3], 30), Request("", FRAMES[4:5])]
    for requests in (shared, apart):
        chat = LocalChat(backbone)
        assert len(list(chat.prefilled(requests))) == 1
        assert torch.allclose(logits_of(chat, requests), torch.cat([logits_of(chat, [r]) for r in requests]), atol=1e-4)
        assert chat.reply(requests, 4) == [chat.reply([request], 4)[0] for request in requests]


def test_text_that_spells_a_control_token_stays_text(backbone):
    control = backbone.processor.tokenizer.get_added_vocab()
    table, text = backbone.decoder.get_input_embeddings().weight, "".join(control)

    def control_tokens(words):
        request = Request(words, [replace(FRAMES[0], label=words)], reply_start=words)
        patches, _ = FeatureStore(backbone).shown(request)
        embeddings = backbone.build_inputs(words, patches, None, words, range(0)).whole().embeddings
        return int((embeddings[:, None] == table[list(control.values())]).all(dim=2).sum())

    assert "<tool_call>" in text
    assert control_tokens(text) == control_tokens("Why?") > 0


def test_labels_are_read_where_the_model_can_use_them(backbone):
    chat = LocalChat(backbone)
    ann, bob = (
        logits_of(chat, [Request("Who?", [replace(FRAMES[0], label=name), *FRAMES[1:3]], 30)])
        for name in ("Ann", "Bob")
    )
    assert ann.equal(bob) == (backbone.config.model_type == "smolvlm")


def test_frames_of_several_sizes_make_one_video(backbone):
    frames = [replace(frame, image=frame.image.resize((48 + 16 * at, 48))) for at, frame in enumerate(FRAMES[:5])]
    assert logits_of(ClearChat(backbone), [replace(VIDEO, frames=frames)]).isfinite().all()


def test_too_many_frames_are_refused(backbone):
    with pytest.raises(TooLong, match="fewer frames"):
        LocalChat(backbone).reply([Request("What?", FRAMES[:2] * 520, 20)], 1)


def test_gradients_pass_through_the_decoder_to_its_inputs(backbone):
    patches, duration = FeatureStore(backbone).shown(VIDEO)
    tokens = backbone.build_inputs("Why?", patches, duration, "", range(0)).whole()
    tokens.embeddings.requires_grad_()
    backbone.forward([tokens]).logits.sum().backward()
    assert tokens.embeddings.grad[tokens.visual].any(dim=1).all()


def test_patches_encoded_together_are_those_encoded_alone(backbone):
    alone, together = FeatureStore(backbone), FeatureStore(backbone)
    together.at_once = 4
    for one, other in zip(alone.shown(VIDEO)[0], together.shown(VIDEO)[0], strict=True):
        assert torch.allclose(one.features, other.features, atol=1e-5)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6))
@example([4, 4, 4])
def test_no_token_attends_outside_its_window(sizes):
    query, key, value = torch.randn(3, 1, 2, sum(sizes), 8, generator=torch.Generator().manual_seed(0))
    own = torch.block_diag(*(torch.ones(size, size, dtype=torch.bool) for size in sizes))
    plain = torch.nn.functional.scaled_dot_product_attention(query, key, value, own, scale=0.3)
    edges = torch.tensor([0, *sizes]).cumsum(0).int()
    packed, _ = attend_in_windows(SimpleNamespace(scaling=0.3), query, key, value, edges, max(sizes))
    torch.testing.assert_close(packed, plain[0].transpose(0, 1))
