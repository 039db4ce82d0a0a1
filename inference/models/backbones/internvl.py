"""InternVL3: each frame is one square tile, after its number. The model is told no times."""

from collections.abc import Iterator, Sequence
from typing import Any

from PIL import Image
from torch import Tensor

from inference.models.backbone import Backbone, Piece
from inference.models.inputs import Patch, Tokens


class InternVL(Backbone):
    video_slot, picture_slot = "<video>", "<IMG_CONTEXT>"

    @property
    def frame_size(self) -> int:
        """A wide frame is squeezed into the tile, so its height should still fill it."""
        return 2 * int(self.config.vision_config.image_size[0])

    def video_options(self, frames: int) -> dict[str, Any]:
        """Some checkpoints ship a video processor with a size and colours that are not their vision tower's."""
        pictures = self.processor.image_processor
        return {"size": dict(pictures.size), "image_mean": pictures.image_mean, "image_std": pictures.image_std}

    def picture_options(self) -> dict[str, Any]:
        return {"crop_to_patches": False}

    def encode(self, images: Sequence[Image.Image], still: bool) -> Tensor:
        pixels = self.video_pixels(images)["pixel_values_videos"][0]
        features: Tensor = self.model.get_image_features(pixel_values=pixels).pooler_output[0]
        return features[None, None]

    def show_video(self, patches: Sequence[Patch], duration: float) -> Iterator[Piece]:
        for number, patch in enumerate(patches, 1):
            yield "\n" * (number > 1) + f"Frame{number}: "
            yield from self.show_picture(patch)

    def show_picture(self, patch: Patch) -> list[Piece]:
        return ["<img>", Tokens.of_patches([patch]), "</img>"]
