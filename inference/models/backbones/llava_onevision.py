"""LLaVA-OneVision, and LLaVA-Video in its form: pooled frames in a row, then a newline. The model is told no times."""

from collections.abc import Sequence

from PIL import Image
from torch import Tensor

from inference.models.backbone import Backbone, Piece
from inference.models.inputs import Patch, Tokens


class LlavaOnevision(Backbone):
    video_slot, picture_slot = "<video>", "<image>"
    tiles_pictures = True

    @property
    def frame_size(self) -> int:
        """A wide frame is squeezed into a square, so its height should still fill it."""
        return 2 * int(self.config.vision_config.image_size)

    def encode(self, images: Sequence[Image.Image], still: bool) -> Tensor:
        if still:
            pixels = self.processor.image_processor(images[0], return_tensors="pt").to(
                self.model.device, self.model.dtype
            )
            output = self.model.get_image_features(pixels["pixel_values"], pixels["image_sizes"])
        else:
            output = self.model.get_video_features(self.video_pixels(images)["pixel_values_videos"])
        features: Tensor = output.pooler_output[0][None, None]
        return features if still else features[:, :, :-1]  # A video's newline comes once, after its last frame.

    def show_video(self, patches: Sequence[Patch], duration: float) -> list[Piece]:
        return [Tokens.of_patches(patches), Tokens.of_text(self.model.model.image_newline[None])]

    def show_picture(self, patch: Patch) -> list[Piece]:
        return [Tokens.of_patches([patch])]
