"""The backbone interface: a local vision-language model, opened up as far as the methods need."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import torch
import transformers
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from inference.errors import ModelError
from inference.models.inputs import Inputs, Patch, Tokens
from inference.models.loading import chat_processor, pretrained, weights
from inference.models.vocabulary import Vocabulary

Piece = str | Tokens
"""A part of a prompt. A string is the model's own markup, never a user's text."""

_WORDS = "@words@"


@dataclass(frozen=True)
class State:
    """A batch after a forward pass."""

    logits: Tensor
    cache: Any
    mask: Tensor
    """Which cached places are real, and not padding."""
    position: Tensor
    """Each row's next position, on the CPU."""

    def copy(self) -> "State":
        """Caches grow by making new tensors, so two can share those that they have."""
        cache = copy.copy(self.cache)
        cache.layers = [copy.copy(layer) for layer in cache.layers]
        return replace(self, cache=cache)

    def rewound(self, count: int, position: int) -> "State":
        """A batch of one without its last tokens, to go on from `position`. Its logits are then of no use."""
        cache = self.copy().cache
        cache.crop(-count)
        return State(self.logits, cache, self.mask[:, : self.mask.shape[1] - count], torch.tensor([position]))


class Backbone(ABC):
    """A subclass says how frames are encoded and laid out. The rest of a prompt comes from the checkpoint's own chat
    template, and running the decoder is shared."""

    video_slot: ClassVar[str]
    """What the chat template writes for a video."""
    picture_slot: ClassVar[str]
    """What it writes for a still picture."""
    stops: ClassVar[str] = "<|im_end|><|endoftext|>"
    template: ClassVar[str | None] = None
    """A chat template to use in place of the checkpoint's."""
    tiles_pictures: ClassVar[bool] = False
    """Whether a still picture is encoded otherwise than a frame."""
    reads_labels: ClassVar[bool] = True
    takes_any_size: ClassVar[bool] = False
    """Whether a larger frame has more tokens."""

    def __init__(self, name: str, dtype: str | None = None) -> None:
        self.name, self.config = name, pretrained(transformers.AutoConfig, name)
        self.processor = chat_processor(transformers.AutoProcessor, name)
        self.vocabulary = Vocabulary(self.processor.tokenizer)
        self.model = weights(transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING[type(self.config)], name, dtype)
        self.model.requires_grad_(False)
        self.decoder, self.head = self.model.get_decoder(), self.model.lm_head
        self.stop_tokens = frozenset(self.vocabulary.markup(self.stops))

    @abstractmethod
    def encode(self, images: Sequence[Image.Image], still: bool) -> Tensor:
        """The features of one temporal patch, or of one still picture, as `Patch` holds them."""

    def encode_all(self, groups: Sequence[Sequence[Image.Image]], still: bool) -> list[Tensor]:
        """Several patches' features. A backbone that can do so encodes them in one pass."""
        return [self.encode(images, still) for images in groups]

    @abstractmethod
    def show_video(self, patches: Sequence[Patch], duration: float) -> Iterable[Piece]:
        """What takes the place of `video_slot`."""

    @abstractmethod
    def show_picture(self, patch: Patch) -> Iterable[Piece]:
        """What takes the place of `picture_slot`."""

    @property
    @abstractmethod
    def frame_size(self) -> int:
        """The longest side, in pixels, past which a frame gains nothing."""

    @property
    def patch_frames(self) -> int:
        """The frames in a temporal patch."""
        return 1

    @property
    def context(self) -> int:
        return int(self.decoder.config.max_position_embeddings)

    def fitted(self, image: Image.Image) -> Image.Image:
        """A picture as it is handed to the model's processor."""
        return image

    def video_options(self, frames: int) -> dict[str, Any]:
        """What the model's processor is told, where its own settings will not do."""
        return {}

    def picture_options(self) -> dict[str, Any]:
        return {}

    def video_pixels(self, *videos: Sequence[Image.Image]) -> Any:
        """What the model's video processor makes of videos of one length, on the model's device."""
        frames, options = [[*map(self.fitted, images)] for images in videos], self.video_options(len(videos[0]))
        pixels = self.processor.video_processor(frames, do_sample_frames=False, return_tensors="pt", **options)
        return pixels.to(self.model.device, self.model.dtype)

    def turn(self, text: str, media: Sequence[str]) -> str:
        """A user's turn and the opening of the reply, with a slot for each `video` or `image` in `media`."""
        content = [*({"type": kind} for kind in media), {"type": "text", "text": text}]
        return str(
            self.processor.apply_chat_template(
                [{"role": "user", "content": content}], chat_template=self.template, add_generation_prompt=True
            )
        )

    def build_inputs(
        self, text: str, patches: Sequence[Patch], duration: float | None, reply_start: str, query: range
    ) -> Inputs:
        """A user's turn and the start of the reply. Without a `duration` the patches are still pictures. `query` is the
        part of `text` that asks."""
        pieces, after = self._around_text(patches, duration)
        markup, before = self.vocabulary.split_markup(str(pieces.pop()) if isinstance(pieces[-1], str) else "")
        prefix = Tokens.joined([self._run(piece) for piece in [*pieces, markup]])
        closing, opening = self.vocabulary.split_markup(after)
        reply = f"{opening}{'' if opening[-1:].isspace() else ' '}{reply_start}".rstrip(" ")
        words, asking = self.vocabulary.plain_with_part(
            before + text, range(len(before) + query.start, len(before) + query.stop)
        )
        rest = self.embed([*words, *self.vocabulary.markup(closing), *self.vocabulary.plain(reply)])
        places = prefix.visual.nonzero()[:, 0].split([patch.size for patch in patches])
        return Inputs(prefix, rest, places, asking)

    def _around_text(self, patches: Sequence[Patch], duration: float | None) -> tuple[list[Piece], str]:
        """What goes before a user's text, with adjacent markup joined, and the markup after it."""
        if duration is None or not patches:
            kind, slot, shown = "image", self.picture_slot, [self._labelled(patch) for patch in patches]
        else:
            kind, slot, shown = "video", self.video_slot, [list(self.show_video(patches, duration))]
        before, found, after = self.turn(_WORDS, [kind] * len(shown)).partition(_WORDS)
        first, *gaps = before.split(slot)
        if not found or len(gaps) != len(shown):
            raise ModelError(
                f"The chat template of {self.name} does not put {slot} for each {kind} before the text. "
                "Give it the chat template of the model that it was tuned from."
            )
        pieces = [first, *(piece for media, gap in zip(shown, gaps, strict=True) for piece in [*media, gap])]
        joined: list[Piece] = []
        for piece in pieces:
            if joined and isinstance(last := joined[-1], str) and isinstance(piece, str):
                joined[-1] = last + piece
            else:
                joined.append(piece)
        return joined, after

    def _labelled(self, patch: Patch) -> list[Piece]:
        label = [self.embed(self.vocabulary.plain(patch.label))] if patch.label else []
        return [*label, *self.show_picture(patch)]

    def _run(self, piece: Piece) -> Tokens:
        return self.embed(self.vocabulary.markup(piece)) if isinstance(piece, str) else piece

    def embed(self, tokens: Sequence[int]) -> Tokens:
        table = self.decoder.get_input_embeddings()
        return Tokens.of_text(table(torch.tensor(tokens, dtype=torch.long, device=table.weight.device)))

    @torch.inference_mode()
    def prefill(self, rows: Sequence[Tokens], after: State | None = None) -> State:
        """Run rows as one batch. Each continues `after`, a batch of one, which is left as it was."""
        if after is not None:
            after = after.copy()
            if rows[1:]:
                after.cache.batch_repeat_interleave(len(rows))
                after = replace(after, mask=after.mask.expand(len(rows), -1), position=after.position.expand(len(rows)))
        return self.forward(rows, after)

    @torch.inference_mode()
    def step(self, state: State, tokens: Sequence[int]) -> State:
        """Add one token to each row. This uses `state` up."""
        return self.forward([Tokens.of_text(row) for row in self.embed(tokens).embeddings[:, None]], state)

    def generate(self, state: State, max_tokens: int) -> list[str]:
        """Each row's greedy reply. This uses `state` up."""
        replies: list[list[int]] = [[] for _ in state.logits]
        writing = set(range(len(replies)))
        for written in range(1, max_tokens + 1):
            tokens: list[int] = state.logits.argmax(dim=1).tolist()
            writing = {row for row in writing if tokens[row] not in self.stop_tokens}
            for row in writing:
                replies[row].append(tokens[row])
            if not writing or written == max_tokens:
                break
            state = self.step(state, tokens)
        return [self.vocabulary.text(reply) for reply in replies]

    def forward(self, rows: Sequence[Tokens], after: State | None = None, *, keep: bool = True, last: int = 1) -> State:
        """The one way into the decoder, with gradients where they are on. Each row continues its own row of `after`,
        which is used up. Unless told to `keep` one, no new cache is made. With `last` above 1, each row has logits for
        so many of its last tokens."""
        embeddings = _padded([row.embeddings for row in rows])
        mask = _padded([torch.ones(len(row), dtype=torch.long, device=embeddings.device) for row in rows])
        start = torch.zeros(len(rows), dtype=torch.long) if after is None else after.position
        positions = _padded([row.positions.T for row in rows]).permute(2, 0, 1) + start[:, None]
        mask = mask if after is None else torch.cat([after.mask, mask], dim=1)
        output = self.decoder(
            inputs_embeds=embeddings,
            attention_mask=mask,
            cache=after and after.cache,
            use_cache=keep or after is not None,
            **self.placing(rows, positions.to(embeddings.device)),
        )
        logits = self.head(output.last_hidden_state[:, -last:].squeeze(1)).float()
        return State(logits, output.cache, mask, start + torch.tensor([row.extent for row in rows]))

    def placing(self, rows: Sequence[Tokens], positions: Tensor) -> dict[str, Any]:
        """What tells the decoder where its tokens are. `positions` is by axis, row and token, and rows are padded on
        the left."""
        return {"position_ids": positions[0]}


def _padded(rows: list[Tensor]) -> Tensor:
    return pad_sequence(rows, batch_first=True, padding_side="left") if rows[1:] else rows[0][None]
