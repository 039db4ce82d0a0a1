"""A backbone's model run as its makers do, through its own processor and `generate`. The fast paths are held to it."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers.video_utils import VideoMetadata

from inference.models.backbone import Backbone
from inference.models.chat import Request


@dataclass(frozen=True)
class Generation:
    tokens: list[int]
    logits: Tensor
    """A row for each token."""


def own_text(backbone: Backbone, request: Request) -> str:
    """The prompt before the processor has filled in the frames."""
    media = ["image"] * len(request.frames) if request.duration is None else ["video"] * bool(request.frames)
    turn = backbone.turn(request.text, media)
    return turn + " " * bool(request.reply_start and not turn[-1].isspace()) + request.reply_start


def own_inputs(backbone: Backbone, request: Request) -> dict[str, Any]:
    images, times = [backbone.fitted(each.image) for each in request.frames], [each.time for each in request.frames]
    media: dict[str, Any] = {}
    if images and request.duration is None:
        media = {"images": images, "images_kwargs": backbone.picture_options()}
    elif images:
        if len(images) == 1:  # Qwen3-VL's processor refuses less than a patch.
            images, times = images * backbone.patch_frames, times * backbone.patch_frames
        clock = VideoMetadata(request.duration, fps=1, duration=request.duration, frames_indices=times)
        options = {"video_metadata": [clock], "do_sample_frames": False, **backbone.video_options(len(images))}
        media = {"videos": [images], "videos_kwargs": options}
    inputs = backbone.processor(text=own_text(backbone, request), return_tensors="pt", **media)
    tensors = {key: value.to(backbone.model.device) for key, value in inputs.items() if isinstance(value, Tensor)}
    return {
        key: value.to(backbone.model.dtype) if key.startswith("pixel_values") else value
        for key, value in tensors.items()
    }


@torch.inference_mode()
def own_generation(backbone: Backbone, inputs: dict[str, Any], max_tokens: int) -> Generation:
    """Greedy, with no penalties."""
    stops = sorted(backbone.stop_tokens)
    output = backbone.model.generate(
        **inputs,
        max_new_tokens=max_tokens,
        do_sample=False,
        repetition_penalty=1.0,
        use_cache=True,
        eos_token_id=stops,
        pad_token_id=stops[0],
        output_logits=True,
        return_dict_in_generate=True,
    )
    return Generation(output.sequences[0, inputs["input_ids"].shape[1] :].tolist(), torch.cat(output.logits).float())
