"""Loading pretrained weights onto the best hardware here."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import torch
import transformers
from safetensors import safe_open
from transformers.utils.hub import cached_file, get_checkpoint_shard_files

from inference.errors import ModelError
from inference.models.revisions import not_loaded

_DTYPES = ("float32", "bfloat16", "float16")


@cache
def hardware() -> tuple[torch.device, torch.dtype]:
    """The fastest device, and the smallest data type that it computes natively."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if native else torch.float16
    if torch.backends.mps.is_available():
        return torch.device("mps"), torch.float16
    return torch.device("cpu"), torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def dtype_name(dtype: str | None) -> str:
    """The data type that a model runs in: the one named, or else the hardware's."""
    if dtype is not None and dtype not in _DTYPES:
        raise ModelError(f"{dtype} is not a data type that a model runs in. Name one of: {', '.join(_DTYPES)}.")
    return dtype or str(hardware()[1]).removeprefix("torch.")


def pretrained(loader: Any, name: str) -> Any:
    """A tokenizer, processor or configuration, with no remote code."""
    return _fetched(name, partial(loader.from_pretrained, name, trust_remote_code=False))


def weights(architecture: Any, name: str, dtype: str | None = None) -> Any:
    """Tensors are converted one by one. `from_pretrained` would hold the whole file in memory beside its copy."""
    device, kind = hardware()[0], getattr(torch, dtype_name(dtype))
    tensors: dict[str, torch.Tensor] = {}
    for path in _fetched(name, partial(_weight_files, name)):
        with safe_open(path, "pt", backend="pread") as file:
            tensors |= {key: file.get_tensor(key).to(kind) for key in file.offset_keys()}
    config = pretrained(transformers.AutoConfig, name)
    if not isinstance(config, architecture.config_class):
        raise ModelError(
            f"{name} is a {config.model_type} model, and a {architecture.config_class.model_type} model is needed here."
        )
    return architecture.from_pretrained(None, config=config, state_dict=tensors, dtype=kind).to(device).eval()


def _weight_files(name: str, **options: bool) -> list[str]:
    try:
        return [cached_file(name, "model.safetensors", **options)]
    except OSError:
        return list(
            get_checkpoint_shard_files(name, cached_file(name, "model.safetensors.index.json", **options), **options)[0]
        )


def _fetched(name: str, fetch: Callable[..., Any]) -> Any:
    """What is already downloaded needs no network."""
    transformers.logging.set_verbosity_error()
    try:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            return fetch(local_files_only=True)
        transformers.logging.enable_progress_bar()
        return fetch()
    except (OSError, ValueError) as error:
        raise not_loaded(name, error) from error
    finally:
        transformers.logging.disable_progress_bar()
