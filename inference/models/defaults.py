"""The models used when none is named."""

VISION_LANGUAGE = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
IMAGE_TEXT = "google/siglip-base-patch16-224"
SENTENCES = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES_IN_ANY_LANGUAGE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FRAMES = 64
SPEECH = "openai/whisper-small"
FACES, NO_FACES = "buffalo_l", "none"
