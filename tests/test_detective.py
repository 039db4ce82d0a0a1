"""VideoDetective's recurrence, on a tiny checkpoint of each backbone."""

import random
from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from transformers.models.llama.modeling_llama import rotate_half

from inference.detective.attention import attend_in_blocks, attend_unpadded
from inference.detective.memory import Memory
from inference.detective.recurrence import Asking, Detective
from inference.detective.room import Room
from inference.detective.segments import segments_of
from inference.detective.settings import Reading
from inference.errors import TooLong
from inference.models.chat import load_backbone
from inference.models.inputs import Tokens
from inference.subtitles.cues import Cue
from inference.video.reader import Frame
from pipelines.recipes.background import Background
from tests.tiny_models import BUILDERS, write_checkpoint

ASKING = Asking("What colour is the ball?", [Cue(4.5, 6, "It is here.")])


@pytest.fixture(scope="module")
def detective(tmp_path_factory):
    """Its memory is unlike the backbone's own weights, as after training."""
    folder = tmp_path_factory.mktemp("tiny")
    backbone = cache(lambda family: load_backbone(write_checkpoint(folder / family, family), "float32"))

    def detective(family="smolvlm", **settings):
        memory, noise = Memory(backbone(family)), torch.Generator().manual_seed(0)
        for each in memory.parameters():
            each.data += 0.1 * torch.randn(each.shape, generator=noise).to(each.device)
        ratio = 64 if family.startswith("qwen") else 6
        return Detective(backbone(family), memory, Reading(**{"segment_frames": 4, "ratio": ratio} | settings))

    return detective


def segments(count=11, size=4):
    frames = [Frame(at + 0.5, Image.frombytes("RGB", (8, 6), random.Random(at).randbytes(144))) for at in range(count)]
    return list(segments_of(frames, size, 1))


def one_pass(detective, parts, asking):
    """Equation 1 as one sequence, with an explicit mask. Each memory token has a second key, at its place in the bank,
    and that is the one which later segments and the answer see."""
    backbone, runs, is_memory, owner, starts, held = detective.backbone, [], [], [], [], 0
    for number, segment in enumerate(parts):
        [row], count = detective.context(segment, [asking])
        runs.append(Tokens.joined([row, Tokens.of_text(detective.memory.embedding.expand(count, -1))]))
        starts.append(held * detective.reading.history)
        is_memory, owner, held = (
            is_memory + [False] * len(row) + [True] * count,
            owner + [number] * len(runs[-1]),
            held + count,
        )
    runs, starts = [*runs, question := detective.question(asking.prompt)], [*starts, held]
    device = backbone.model.device
    is_memory, owner = (
        torch.tensor(is_memory + [False] * len(question), device=device),
        torch.tensor(owner + [len(parts)] * len(question), device=device),
    )
    whole, places = (
        Tokens.joined(runs),
        torch.cat([run.positions + at for run, at in zip(runs, starts, strict=True)], 1),
    )
    own = (owner[:, None] == owner).tril()
    earlier = (owner[:, None] > owner[is_memory]) & ((owner[:, None] == len(parts)) | detective.reading.history)

    def turned(vectors, positions):
        placed = backbone.placing([], positions[:, None].to(device))
        cos, sin = backbone.decoder.rotary_emb(vectors, placed["position_ids"])
        return vectors * cos + rotate_half(vectors) * sin

    hidden = whole.embeddings
    for depth, (layer, trained) in enumerate(zip(backbone.decoder.layers, detective.memory.layers, strict=True)):
        attention, normed = layer.self_attn, layer.input_layernorm(hidden)
        query, key, value = (
            getattr(attention, f"{name}_norm", lambda each: each)(
                torch.where(
                    is_memory[:, None], trained[f"{name}_proj"](normed), getattr(attention, f"{name}_proj")(normed)
                ).unflatten(1, (-1, attention.head_dim))
            ).transpose(0, 1)
            for name in "qkv"
        )
        keys = torch.cat([turned(key, places), turned(key[:, is_memory], torch.arange(held).expand(3, -1))], 1)
        values, group = torch.cat([value, value[:, is_memory]], 1), len(query) // len(key)
        scores = turned(query, places) @ keys.repeat_interleave(group, 0).mT * attention.scaling
        weights = scores.masked_fill(~torch.cat([own, earlier], 1), -torch.inf).softmax(-1)
        hidden = hidden + attention.o_proj((weights @ values.repeat_interleave(group, 0)).transpose(0, 1).flatten(1))
        hidden = hidden + layer.mlp(layer.post_attention_layernorm(hidden))
        if whole.deep is not None and depth < len(whole.deep):
            hidden = hidden.index_put((whole.visual.to(device),), whole.deep[depth], accumulate=True)
    return backbone.head(backbone.decoder.norm(hidden[-1]))


def logits(detective, bank, asking):
    return detective.backbone.forward([detective.question(asking.prompt)], bank.state()).logits[0]


@pytest.mark.parametrize(
    ("family", "settings"), [*((name, {}) for name in BUILDERS), ("qwen2_5_vl", {"history": False})]
)
def test_the_recurrence_and_its_gradients_equal_one_pass_with_an_explicit_mask(detective, family, settings):
    detective = detective(family, **settings)
    found = logits(detective, detective.read(segments(), [ASKING]), ASKING)
    expected = one_pass(detective, segments(), ASKING)
    assert (found - expected).abs().max() < 1e-3 < 0.05 < (found - one_pass(detective, segments(8), ASKING)).abs().max()
    trained = [detective.memory.embedding, *detective.memory.layers[2].parameters()]
    for own, other in zip(*(torch.autograd.grad(each[5], trained) for each in (found, expected)), strict=True):
        assert (own - other).norm() < 1e-3 * other.norm()


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_5_vl", "qwen3_vl"])
@torch.no_grad()
def test_each_question_of_a_batch_gets_its_own_bank(detective, family):
    detective, askings = detective(family), [ASKING, Asking("Why?")]
    together = detective.read(segments(), askings)
    for at, asking in enumerate(askings):
        alone = detective.read(segments(), [asking])
        assert torch.allclose(logits(detective, together.row(at), asking), logits(detective, alone, asking), atol=1e-3)


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_5_vl"])
def test_segments_prepared_ahead_give_the_same_bank_and_gradients(detective, family):
    def read(ahead):
        own = detective(family, segment_frames=2)
        own.prepares_ahead = ahead
        bank = own.read(iter(segments(19, 2)), [ASKING])
        return bank.keys, bank.values, *torch.autograd.grad(bank.values.sum(), own.memory.embedding)

    torch.testing.assert_close(read(True), read(False))


@torch.no_grad()
def test_the_bank_depends_on_the_question_and_the_past_unless_told_not_to(detective):
    def last_values(parts, prompt, **settings):
        return detective(**settings).read(parts, [Asking(prompt)]).values[:, :, :, -1]

    for aware in (True, False):
        pair = [last_values(segments(), prompt, question_aware=aware) for prompt in ("Who is it?", "Why is it?")]
        assert torch.equal(*pair) != aware
    for history in (True, False):
        assert torch.equal(*(last_values(segments()[first:], "Who?", history=history) for first in (0, 1))) != history


def test_gradients_reach_the_first_segment_and_only_the_memory(detective):
    detective = detective()
    first = detective.read(segments()[:1], [ASKING])
    first.values.retain_grad()
    whole = detective.read(segments()[1:], [ASKING], first)
    # Without the first segment in the answer's own bank, a gradient can only come through the later segments.
    detective.loss(whole.tokens(len(first), len(whole)), ASKING.prompt, "B")[0].backward()
    assert first.values.grad.abs().sum() > 0
    assert all(each.grad is None for each in detective.backbone.model.parameters())
    unreached = [name for name, each in detective.memory.named_parameters() if each.grad is None]
    assert unreached == [f"layers.{len(detective.memory.layers) - 1}.q_proj.weight"]


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_5_vl"])
@torch.no_grad()
def test_a_bank_that_would_overflow_is_refused_with_settings_that_fit(detective, family):
    room = Room(detective := detective(family), [ASKING])
    assert room.bank_tokens(11) == len(detective.read(segments(), [ASKING]))
    room.check("film", room.most_frames)
    with pytest.raises(TooLong, match=r"film: its 9000 frames .* --ratio \d+ or --fps") as refusal:
        room.check("film", 9000, 9000)
    ratio, _, _, fps = str(refusal.value).rstrip(".").split()[-4:]
    for reading in (detective.reading.changed(ratio=int(ratio)), detective.reading.changed(fps=float(fps))):
        Room(Detective(detective.backbone, detective.memory, reading), [ASKING]).check(
            "", len(reading.times((0, 9000)))
        )


@given(st.floats(0.01, 500), st.floats(0.1, 3), st.integers(1, 40), st.none() | st.integers(1, 99))
def test_segments_cover_the_window_end_to_end(length, fps, size, most):
    times = Reading(fps=fps).times((0, length), most)
    parts = list(segments_of((Frame(time, None) for time in times), size, length / len(times)))
    assert [frame.time for part in parts for frame in part.frames] == times
    assert [0, *(part.span[1] for part in parts)] == pytest.approx(
        [*(part.span[0] for part in parts), length], abs=1e-6
    )
    assert len(times) == most or abs(len(times) - length * fps) <= 1


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_5_vl"])
def test_a_background_is_the_true_bank_and_then_repeats_in_place(detective, family):
    own, parts, kept = detective(family), segments(16), {}
    background = Background(own, ASKING.prompt, lambda at: parts[min(at, 2)], kept, "plain", period=2)
    true, short = own.read(parts, [Asking(ASKING.prompt)]), background.around(parts[3], 2, 3, lesson=0)
    size = len(true) // 4
    torch.testing.assert_close(short.tokens(0, 2 * size).keys, true.tokens(0, 2 * size).keys, atol=1e-4, rtol=0)

    long = background.around(parts[3], 1, 9, lesson=1)
    third, seventh = (long.tokens(at * size, (at + 1) * size) for at in (2, 6))
    assert (len(long), kept["plain keys"].shape[1], third.values.equal(seventh.values)) == (9 * size, 3, True)
    torch.testing.assert_close(own.moved(third.keys, torch.tensor([4 * size])), seventh.keys, atol=1e-4, rtol=0)
    assert torch.autograd.grad(seventh.values.sum(), own.memory.embedding)[0].any()


@given(st.integers(0, 40), st.integers(1, 300), st.lists(st.integers(0, 200), min_size=1, max_size=3))
def test_attention_over_a_bank_is_plain_attention(held, count, paddings):
    """A row's padding comes between the bank and its own tokens."""
    noise, places = torch.Generator().manual_seed(0), torch.arange(held + count)
    query = torch.randn(len(paddings), 6, count, 8, generator=noise)
    key, value = torch.randn(2, len(paddings), 2, held + count, 8, generator=noise)
    real = torch.stack([(places < held) | (places >= held + min(each, count - 1)) for each in paddings])
    mask = (real[:, None] & (places <= places[held:, None]))[:, None]
    plain = torch.nn.functional.scaled_dot_product_attention(query, key, value, mask, scale=0.3, enable_gqa=True)
    blocks, _ = attend_in_blocks(None, query, key, value, real if any(paddings) else None, 0.3)
    torch.testing.assert_close(blocks[real[:, held:]], plain.transpose(1, 2)[real[:, held:]])
    if not any(paddings):
        torch.testing.assert_close(attend_unpadded(None, query, key, value, None, 0.3)[0], plain.transpose(1, 2))


@pytest.mark.parametrize("family", BUILDERS)
def test_reading_in_bfloat16_gives_one_bank_with_gradients_and_without(tmp_path, family):
    backbone = load_backbone(write_checkpoint(tmp_path / family, family), "bfloat16")
    own, askings = Detective(backbone, Memory(backbone), Reading(segment_frames=4)), [ASKING, Asking("Why?")]
    kernel, trained_on = backbone.decoder.config._attn_implementation, own.read(segments(), askings)
    with torch.no_grad():
        read = own.read(segments(), askings)
    assert (read.values - trained_on.values).norm() < 0.03 * trained_on.values.norm()
    assert backbone.decoder.config._attn_implementation == kernel
