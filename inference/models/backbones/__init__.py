"""The backbones, one family a file."""

from inference.models.backbone import Backbone
from inference.models.backbones.internvl import InternVL
from inference.models.backbones.llava_onevision import LlavaOnevision
from inference.models.backbones.qwen2_5_vl import Qwen25VL
from inference.models.backbones.qwen3_vl import Qwen3VL
from inference.models.backbones.smolvlm import SmolVLM

FAMILIES: dict[str, type[Backbone]] = {
    "qwen3_vl": Qwen3VL,
    "internvl": InternVL,
    "llava_onevision": LlavaOnevision,
    "qwen2_5_vl": Qwen25VL,
    "smolvlm": SmolVLM,
}
"""By the `model_type` in a checkpoint's config.json."""
