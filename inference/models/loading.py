"""Loading pretrained weights onto the best hardware here."""

from functools import cache
from typing import Any

import torch
import transformers

from inference.errors import ModelError


@cache
def hardware() -> tuple[torch.device, torch.dtype]:
    """The fastest device, and the smallest data type that it computes natively."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if native else torch.float16
    if torch.backends.mps.is_available():
        return torch.device("mps"), torch.float16
    return torch.device("cpu"), torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def pretrained(loader: Any, name: str, **options: Any) -> Any:
    """`loader.from_pretrained`, with no remote code. A model that is already downloaded needs no network."""
    transformers.logging.set_verbosity_error()
    try:
        transformers.logging.disable_progress_bar()
        return loader.from_pretrained(name, trust_remote_code=False, local_files_only=True, **options)
    except (OSError, ValueError, TypeError, AttributeError):
        transformers.logging.enable_progress_bar()
    try:
        return loader.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"The model {name} could not be loaded: {str(error).splitlines()[0]}\n"
            "Check the name and the connection to huggingface.co, or give the path of a folder that holds the model."
        ) from error


def weights(loader: Any, name: str, dtype: torch.dtype | None = None) -> Any:
    device, native = hardware()
    return pretrained(loader, name, dtype=dtype or native, use_safetensors=True).to(device).eval()
