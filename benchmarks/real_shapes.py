"""Checkpoints of the papers' models at their real shapes, with random weights."""

from pathlib import Path

import torch
import transformers as hf

from inference.models.loading import hardware
from tests.tiny_models import BUILDERS

QWEN2_5_VL_7B = {
    "family": "qwen2_5_vl",
    "text": {
        "vocab_size": 152064,
        "hidden_size": 3584,
        "intermediate_size": 18944,
        "num_hidden_layers": 28,
        "num_attention_heads": 28,
        "num_key_value_heads": 4,
        "max_position_embeddings": 128000,
        "rope_parameters": {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]},
    },
    "vision": {"depth": 32, "hidden_size": 1280, "intermediate_size": 3420, "patch_size": 14, "tokens_per_second": 2},
}
QWEN3_VL_8B = {
    "family": "qwen3_vl",
    "text": {
        "vocab_size": 151936,
        "hidden_size": 4096,
        "intermediate_size": 12288,
        "num_hidden_layers": 36,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "max_position_embeddings": 262144,
        "rope_parameters": {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [24, 20, 20]},
    },
    "vision": {"depth": 27, "hidden_size": 1152, "intermediate_size": 4304, "patch_size": 16},
}


def write_random(folder: Path, family: str, text: dict, vision: dict) -> str:
    """It has the tests' small vocabulary, so a prompt has more tokens than it would. Its head is zero, so every reply
    ends at its first token, where random weights would write on to the limit."""
    tiny, processor = BUILDERS[family]()
    ids = {name: value for name, value in tiny.to_dict().items() if name.endswith("_token_id")}
    config = type(tiny)(text_config=text, vision_config=vision | {"out_hidden_size": text["hidden_size"]}, **ids)
    processor.image_processor.patch_size = processor.video_processor.patch_size = vision["patch_size"]
    with hardware()[0]:
        model = hf.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    torch.nn.init.zeros_(model.lm_head.weight)
    print(f"{family}: {model.num_parameters() / 1e9:.2f} billion parameters", flush=True)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)
