"""Which weights a model's name stands for. Nothing heavy is imported, and no weights are downloaded."""

import hashlib
import os
from pathlib import Path

from inference.errors import ModelError

_SAMPLES, _SAMPLE_BYTES = 4096, 256


def revision_of(name: str) -> str:
    """The Hub commit of the snapshot on this machine. For a folder, a hash that any copy of it shares."""
    name = name.removeprefix("local:")
    return _folder_hash(Path(name)) if Path(name).is_dir() else _commit(name)


def _commit(name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        held = try_to_load_from_cache(name, "config.json")
        return Path(held if isinstance(held, str) else hf_hub_download(name, "config.json")).parent.name
    except (OSError, ValueError) as error:
        raise not_loaded(name, error) from error


def not_loaded(name: str, error: Exception) -> ModelError:
    return ModelError(
        f"The model {name} could not be loaded: {str(error).strip().partition(chr(10))[0]}\n"
        "Check the name and the connection to huggingface.co, or give the path of a folder that holds the model."
    )


def _folder_hash(folder: Path) -> str:
    """Settings are read whole. Weights are sampled, a megabyte a file at even steps, since training changes whole
    tensors."""
    weights = sorted(folder.glob("*.safetensors"))
    if not weights:
        raise ModelError(f"The model {folder} could not be loaded: the folder has no .safetensors file.")
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*config.json"), *folder.glob("chat_template.*")]):
        digest.update(path.read_bytes())
    for path in weights:
        with path.open("rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            digest.update(f"{path.name} {size}".encode())
            for start in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
                file.seek(start)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:40]
