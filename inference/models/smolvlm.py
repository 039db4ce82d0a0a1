"""SmolVLM2 as a backbone."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import accumulate, pairwise

import torch
from num2words import num2words
from PIL import Image
from torch import Tensor
from transformers import AutoImageProcessor, AutoTokenizer, SmolVLMForConditionalGeneration
from transformers.models.smolvlm import processing_smolvlm as layout

from inference.models.backbone import Backbone, Inputs
from inference.models.loading import pretrained, weights

_OPEN, _CLOSE = "<fake_token_around_image><global-img>", "<fake_token_around_image>"


class SmolVLM(Backbone):
    def __init__(self, name: str, dtype: str | None = None) -> None:
        self.name = name
        self.tokenizer = pretrained(AutoTokenizer, name)
        self._processor = pretrained(AutoImageProcessor, name)
        self.model = weights(SmolVLMForConditionalGeneration, name, dtype)
        self.decoder, self.head = self.model.model.text_model, self.model.lm_head
        self.stop_tokens = frozenset(self.tokens("<end_of_utterance><|im_end|>", markup=True))
        self.frame_size = self.model.config.vision_config.image_size

    @torch.inference_mode()
    def encode(self, image: Image.Image) -> Tensor:
        square = image.resize((self.frame_size, self.frame_size), Image.Resampling.LANCZOS)
        pixels = self._processor([square], do_image_splitting=False, do_resize=False, return_tensors="pt")
        features: Tensor = self.model.get_image_features(pixels["pixel_values"].to(self.model.device)).pooler_output[0]
        return features

    @torch.inference_mode()
    def build_inputs(
        self,
        text: str,
        features: Sequence[Tensor],
        times: Sequence[float],
        duration: float | None,
        reply_start: str,
        query: range,
    ) -> Inputs:
        before = ""
        if not features:
            leads, before = [], "User: "
        elif duration is None:
            leads = ["User:"] + [""] * (len(features) - 1)
        else:
            leads = [
                layout.FRAME_TIMESTAMP_MESSAGE.format(timestamp=f"{t // 60:02.0f}:{int(t % 60):02}") for t in times
            ]
            intro = layout.DEFAULT_VIDEO_INTRO.format(
                frame_count=num2words(len(features)), video_duration=timedelta(seconds=int(duration))
            )
            leads[0], before = f"User: {intro}{leads[0]}", layout.DEFAULT_MEDIA_OUTTRO
        prefix = [self._markup("<|im_start|>")]
        for lead, feature in zip(leads, features, strict=True):
            prefix += [self._markup(lead + _OPEN), feature, self._markup(_CLOSE)]
        reply = self.tokens(f"\nAssistant: {reply_start}".rstrip(" "))
        tokens, asking = self.tokens_with_part(
            before + text, range(len(before) + query.start, len(before) + query.stop)
        )
        rest = [self.embed(tokens), self._markup("<end_of_utterance>"), self.embed(reply)]
        parts = [range(*ends) for ends in pairwise(accumulate(map(len, prefix), initial=0))]
        return Inputs(torch.cat(prefix), torch.cat(rest), parts[2::3], asking)

    def _markup(self, text: str) -> Tensor:
        return self.embed(self.tokens(text, markup=True))
