"""Loading pretrained weights onto the best hardware here."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import psutil
import torch
import transformers
from safetensors import SafetensorError, safe_open
from transformers.utils.hub import cached_file, get_checkpoint_shard_files

from inference.errors import ModelError
from inference.models.revisions import not_loaded

_DTYPES = ("float32", "bfloat16", "float16")
_BYTES = 256
"""A vocabulary has at least a token for each."""
_ROOM = 1.2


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


def chat_processor(loader: Any, name: str) -> Any:
    """A processor or tokenizer with its chat template. One that is half downloaded loads without a word, so one with no
    template or no vocabulary is fetched again."""

    def whole(**options: bool) -> Any:
        loaded = loader.from_pretrained(name, trust_remote_code=False, **options)
        if options and not (loaded.chat_template and len(getattr(loaded, "tokenizer", loaded)) > _BYTES):
            raise OSError("not all downloaded")
        return loaded

    if not (processor := _fetched(name, whole)).chat_template:
        raise ModelError(f"{name} has no chat template. Name an instruction-tuned model.")
    return processor


def weights(architecture: Any, name: str, dtype: str | None = None) -> Any:
    """Memory holds the weights once. Tensors are converted one by one, where `from_pretrained` would keep the files
    beside their copy, and each leaves the CPU as it reaches the device."""
    device, kind = hardware()[0], getattr(torch, dtype_name(dtype))
    config = pretrained(transformers.AutoConfig, name)
    if not isinstance(config, architecture.config_class):
        raise ModelError(
            f"{name} is a {config.model_type} model, and a {architecture.config_class.model_type} model is needed here."
        )
    if getattr(config, "quantization_config", None):
        raise ModelError(f"{name} is quantized. Name the checkpoint that it was made from.")
    tensors = _tensors(name, kind)
    model, loading = architecture.from_pretrained(
        None, config=config, state_dict=tensors, dtype=kind, output_loading_info=True, ignore_mismatched_sizes=True
    )
    tensors.clear()
    unfilled = [*loading["missing_keys"], *(key for key, *_ in loading["mismatched_keys"])]
    if unfilled := sorted(key for key in unfilled if not key.startswith("pooler.")):
        raise ModelError(
            f"{name} lacks {len(unfilled)} of the tensors that its config.json calls for, such as {unfilled[0]}. "
            "Name a checkpoint in transformers' own form: its name often ends in -hf."
        )
    # cuDNN plans its attention anew for every length, which takes longer than the attention.
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        return model.to(device).eval()
    except torch.OutOfMemoryError as error:
        raise ModelError(
            f"{name} does not fit in the GPU's memory in {dtype_name(dtype)}. Name a smaller model."
        ) from error


def fits(name: str, dtype: str) -> bool:
    """Whether the weights leave room to work in, on the CPU that they pass through and on the device."""
    count = 0
    for path in _fetched(name, partial(_weight_files, name)):
        with _opened(path) as file:
            count += sum(math.prod(file.get_slice(key).get_shape()) for key in file.offset_keys())
    size, device = count * getattr(torch, dtype).itemsize, hardware()[0].type
    free = psutil.virtual_memory().available
    if device == "cuda":
        return bool(size <= free and size * _ROOM <= torch.cuda.mem_get_info()[0])
    return bool(size * _ROOM <= (min(free, torch.mps.recommended_max_memory()) if device == "mps" else free))


def _tensors(name: str, dtype: torch.dtype) -> dict[str, torch.Tensor]:
    tensors = {}
    for path in _fetched(name, partial(_weight_files, name)):
        with _opened(path) as file:
            for key in file.offset_keys():
                tensor = file.get_tensor(key)
                tensors[key] = tensor.to(dtype) if tensor.is_floating_point() else tensor
    return tensors


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    try:
        with safe_open(path, "pt", backend="pread") as file:
            yield file
    except (SafetensorError, FileNotFoundError) as error:
        raise ModelError(f"{path} is missing or damaged ({error}). Download the model again.") from error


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
