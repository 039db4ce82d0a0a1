"""Whether this machine can mine a workspace. Nothing is downloaded, migrated or paid for."""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
from sqlalchemy.exc import DatabaseError

from curation_app.settings import Settings, read_settings
from curation_app.store.database import database_url, engine_on, first_line
from curation_app.store.migrating import REVISION, revision_of
from curation_app.workspace import Workspace
from inference.cores import usable_cores
from inference.errors import ReelproofError

_LEAST_MEMORY_GB, _LEAST_DISK_GB, _LARGE_GPU_GB = 4, 1, 30


@dataclass(frozen=True)
class SetupCheck:
    name: str
    passed: bool
    detail: str


def setup_checks(folder: Path) -> Iterator[SetupCheck]:
    def tried(name: str, check: Callable[[], str]) -> SetupCheck:
        try:
            return SetupCheck(name, True, check())
        except ReelproofError as error:
            return SetupCheck(name, False, str(error))

    yield tried("Hardware", _hardware)
    yield tried("Disk", partial(_disk, folder))
    yield tried("Database", partial(_database, folder))
    try:
        models = (settings := read_settings(folder)).models
    except ReelproofError as error:
        yield SetupCheck("Settings", False, str(error))
        return
    for name in [*models.chatting, models.image_text, settings.sentences, models.speech]:
        hosted = name in models.hosted
        yield tried(
            "API key" if hosted else "Model", partial(_key, name, settings) if hosted else partial(_weights, name)
        )
    where = "is here" if settings.face_weights else "is not here; only GLVC needs it"
    yield SetupCheck("Model", True, f"The face model {models.faces} {where}.")


def _hardware() -> str:
    import torch

    from inference.models.loading import dtype_name, hardware

    device, memory = hardware()[0].type, psutil.virtual_memory().total / 2**30
    if memory < _LEAST_MEMORY_GB:
        raise ReelproofError(f"There are {memory:.1f} GiB of memory, and mining needs {_LEAST_MEMORY_GB}.")
    where = torch.cuda.get_device_name() if device == "cuda" else device
    large = device == "cuda" and torch.cuda.get_device_properties(0).total_memory >= _LARGE_GPU_GB * 1e9
    advice = " It has room for Qwen3-VL: try --llm local:Qwen/Qwen3-VL-8B-Instruct." * large
    return f"Cores: {usable_cores()}. Memory: {memory:.0f} GiB. Models run on {where} in {dtype_name(None)}.{advice}"


def _disk(folder: Path) -> str:
    place = next(each for each in (folder.absolute(), *folder.absolute().parents) if each.exists())
    if not os.access(place, os.W_OK):
        raise ReelproofError(f"{place} cannot be written to.")
    if (free := shutil.disk_usage(place).free / 1e9) < _LEAST_DISK_GB:
        raise ReelproofError(f"Only {free:.1f} GB are free at {place}.")
    return f"{free:,.0f} GB are free."


def _database(folder: Path) -> str:
    if not Workspace.exists(folder):
        return f"There is no workspace in {folder} yet."
    url = database_url(folder)
    try:
        with engine_on(url).connect() as connection:
            revision = revision_of(connection)
            if url.get_backend_name() == "sqlite" and connection.exec_driver_sql("PRAGMA quick_check").scalar() != "ok":
                raise ReelproofError(f"{url.database} is damaged. Restore a backup.")
    except DatabaseError as error:
        raise ReelproofError(f"{url} cannot be opened: {first_line(error)}") from error
    return f"{url} " + {None: "is empty.", REVISION: "is up to date."}.get(revision, "will be backed up and migrated.")


def _key(name: str, settings: Settings) -> str:
    from inference.models.hosted.service import price_of, provider_for

    provider_for(name, hosting := settings.hosting(name)).api_key()
    if settings.budget is not None and not price_of(name, hosting):
        raise ReelproofError(f"The budget needs a price for {name}. Give it in settings.toml.")
    return f"{name} has {'a server of your own' if hosting.url else 'a key'}. No call was made."


def _weights(name: str) -> str:
    from huggingface_hub import try_to_load_from_cache

    from inference.models.revisions import revision_of

    name = name.removeprefix("local:")
    try:
        here = Path(name).is_dir() or isinstance(try_to_load_from_cache(name, "config.json"), str)
    except ValueError:
        raise ReelproofError(f"{name} is neither a folder nor a name on the Hugging Face Hub.") from None
    return f"{name} is here, at {revision_of(name)[:8]}." if here else f"{name} is downloaded when it is first needed."
