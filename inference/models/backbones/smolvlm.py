"""SmolVLM2: each frame is one square tile, after its time in words."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from num2words import num2words
from PIL import Image
from torch import Tensor
from transformers.models.smolvlm import processing_smolvlm as layout

from inference.models.backbone import Backbone, Piece
from inference.models.inputs import Patch, Tokens


class SmolVLM(Backbone):
    video_slot, picture_slot, stops = "<video>", "<image>", "<end_of_utterance><|im_end|>"
    template = layout.DEFAULT_CHAT_TEMPLATE  # The checkpoints' own has no place for a video.
    reads_labels = False

    @property
    def frame_size(self) -> int:
        return int(self.config.vision_config.image_size)

    def fitted(self, image: Image.Image) -> Image.Image:
        return image.resize((self.frame_size, self.frame_size), Image.Resampling.LANCZOS)

    def video_options(self, frames: int) -> dict[str, Any]:
        return {"do_resize": False}

    def picture_options(self) -> dict[str, Any]:
        return {"do_resize": False, "do_image_splitting": False}

    def encode(self, images: Sequence[Image.Image], still: bool) -> Tensor:
        pixels = self.processor.image_processor([self.fitted(images[0])], return_tensors="pt", **self.picture_options())
        features: Tensor = self.model.get_image_features(pixels["pixel_values"].to(self.model.device)).pooler_output[0]
        return features[None, None]

    def show_video(self, patches: Sequence[Patch], duration: float) -> Iterator[Piece]:
        yield layout.DEFAULT_VIDEO_INTRO.format(
            frame_count=num2words(len(patches)), video_duration=timedelta(seconds=int(duration))
        )
        for patch in patches:
            minutes, seconds = divmod(int(patch.times[0]), 60)
            yield layout.FRAME_TIMESTAMP_MESSAGE.format(timestamp=f"{minutes:02}:{seconds:02}")
            yield from self.show_picture(patch)
        yield layout.DEFAULT_MEDIA_OUTTRO

    def show_picture(self, patch: Patch) -> list[Piece]:
        return ["<fake_token_around_image><global-img>", Tokens.of_patches([patch]), "<fake_token_around_image>"]
