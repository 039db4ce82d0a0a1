"""The models used when none is named."""

VISION_LANGUAGE = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
IMAGE_TEXT = "google/siglip-base-patch16-224"
FRAMES = 64
