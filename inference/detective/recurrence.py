"""Section 3 of the VideoDetective paper, on the backbone interface."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers.models.llama.modeling_llama import rotate_half

from inference.cache import MediaCache
from inference.concurrently import ahead
from inference.detective.attention import fastest_attention
from inference.detective.bank import Bank
from inference.detective.memory import Memory
from inference.detective.segments import Segment
from inference.detective.settings import Reading
from inference.models.backbone import Backbone
from inference.models.chat import Request
from inference.models.features import FeatureStore
from inference.models.inputs import Patch, Tokens
from inference.prompts import ANSWER_START, fill, template
from inference.subtitles.cues import Cue, during, timed_lines

_PAPER_SIZE = 224, 224


@dataclass(frozen=True)
class Asking:
    """A prompt, and the subtitles that go with it, timed as the segments are."""

    prompt: str
    cues: Sequence[Cue] = ()


class Detective:
    """Gradients flow wherever they are on."""

    def __init__(self, backbone: Backbone, memory: Memory, reading: Reading, cache: MediaCache | None = None) -> None:
        self.backbone, self.memory, self.reading = backbone, memory, reading
        self._features = FeatureStore(backbone, cache)
        self.prepares_ahead = backbone.model.device.type == "cuda"
        """A GPU would wait while the CPU prepares each segment. A CPU has no idle core to prepare it on."""

    @property
    def frame_size(self) -> int:
        return 2 * max(_PAPER_SIZE) if self.backbone.takes_any_size else self.backbone.frame_size

    def read(self, segments: Iterable[Segment], askings: Sequence[Asking], bank: Bank | None = None) -> Bank:
        """The bank after these segments, with a row for each asking. With gradients on, each segment's activations
        are computed again on the way back, so only the bank is held."""
        mapped = ahead if self.prepares_ahead else map
        for rows, count in mapped(partial(self.context, askings=askings), mapped(self._shrunk, segments)):
            if torch.is_grad_enabled():
                new = checkpoint(self.remember, bank, rows, count, use_reentrant=False)
            else:
                new = self.remember(bank, rows, count)
            bank = Bank.joined([bank, new])
        assert bank is not None
        return bank

    def context(self, segment: Segment, askings: Sequence[Asking]) -> tuple[list[Tokens], int]:
        """Equation 1: the frames and the question that go before a segment's memory tokens; and their number."""
        patches, (start, end) = self.patches(segment), segment.span
        stated = fill(template(__package__, "segment"), start=round(start), end=round(end))

        def row(asking: Asking) -> Tokens:
            text = asking.prompt if self.reading.question_aware else ""
            if lines := timed_lines(during(asking.cues, segment.span), (0.0, math.inf)):
                text = fill(template("inference.prompts", "subtitles"), subtitles=lines, prompt=text)
            return self.backbone.build_inputs(f"{stated}\n{text}".strip(), patches, end, ANSWER_START, range(0)).whole()

        return [row(each) for each in askings], self.reading.memory_tokens(sum(patch.size for patch in patches))

    def patches(self, segment: Segment) -> list[Patch]:
        return self._features.shown(Request("", self._shrunk(segment).frames, segment.span[1]))[0]

    def _shrunk(self, segment: Segment) -> Segment:
        if not self.backbone.takes_any_size or all(frame.image.size == _PAPER_SIZE for frame in segment.frames):
            return segment
        return replace(segment, frames=[replace(each, image=each.image.resize(_PAPER_SIZE)) for each in segment.frames])

    def remember(self, bank: Bank | None, rows: Sequence[Tokens], count: int) -> Bank:
        """Equations 2 to 6: what one segment adds to the bank. Nothing attends forwards, so the memory tokens can go
        through the decoder after the others, with their own projections."""
        backbone, held = self.backbone, len(bank) if bank else 0
        tokens = Tokens.of_text(self.memory.embedding.to(rows[0].embeddings).expand(count, -1))
        past = bank if bank and self.reading.history else None
        fastest = partial(fastest_attention, backbone.decoder, padded=len({len(row) for row in rows}) > 1)
        # The frames' tokens meet no trainable weight but through the bank.
        with torch.set_grad_enabled(past is not None and past.learning), fastest():
            state = backbone.forward(rows, past.state() if past else None)
        with self.memory.projecting(backbone.decoder), fastest():
            layers = backbone.forward([tokens] * len(rows), state).cache.layers
        keys = torch.stack([layer.keys[:, :, -count:] for layer in layers])
        values = torch.stack([layer.values[:, :, -count:] for layer in layers])
        return Bank(self.moved(keys, held - state.position), values)

    def moved(self, keys: Tensor, by: Tensor) -> Tensor:
        """Rotary positions add up, so one more rotation takes each row's keys from the segment's end to the bank's."""
        exact, positions = keys.float(), by.to(keys.device)[None, :, None].expand(3, -1, -1)
        cos, sin = self.backbone.decoder.rotary_emb(exact, self.backbone.placing([], positions)["position_ids"])
        moved: Tensor = exact * cos[:, None] + rotate_half(exact) * sin[:, None]
        return moved.to(keys.dtype)

    def loss(self, bank: Bank, prompt: str, reply: str) -> tuple[Tensor, bool]:
        """Equation 7, as a mean over the reply's tokens; and whether the first of them was the likeliest."""
        vocabulary = self.backbone.vocabulary
        tokens = [*vocabulary.plain(f" {reply}"), vocabulary.markup(self.backbone.stops)[0]]
        row = Tokens.joined([self.question(prompt), self.backbone.embed(tokens[:-1])])
        logits = self.backbone.forward([row], bank.state(), last=len(tokens)).logits.flatten(end_dim=-2)
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(tokens, device=logits.device))
        return loss, int(logits[0].argmax()) == tokens[0]

    @torch.no_grad()
    def answer(self, bank: Bank, prompt: str, max_tokens: int, reply_start: str = ANSWER_START) -> str:
        """Equation 8: from the bank and the question, and no frame."""
        state = self.backbone.forward([self.question(prompt, reply_start)], bank.state())
        return (reply_start + self.backbone.generate(state, max_tokens)[0]).strip()

    def question(self, prompt: str, reply_start: str = ANSWER_START) -> Tokens:
        return self.backbone.build_inputs(prompt, [], None, reply_start, range(0)).whole()
