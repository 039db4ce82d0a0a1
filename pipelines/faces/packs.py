"""Where insightface's weights are, and how to get them."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

from inference.errors import ReelproofError
from inference.fingerprints import fingerprint
from inference.models.defaults import NO_FACES

TERMS = "insightface's own weights are for non-commercial research only."
_ROOT = "~/.insightface"


class NoFaceModel(ReelproofError):
    """The face model cannot be had. Curating goes on without characters."""


def folder_of(pack: str) -> Path:
    """`pack` is a folder, or the name of one of insightface's packs."""
    path = Path(pack).expanduser()
    return path if path.is_dir() or path.name != pack else Path(_ROOT).expanduser() / "models" / pack


def identity(pack: str) -> str | None:
    """What tells one pack's weights from another's, wherever they lie; None if they are not here."""
    files = sorted((path.name, path.stat().st_size) for path in folder_of(pack).glob("*.onnx"))
    return fingerprint(files) if files and pack != NO_FACES else None


def fetch(pack: str) -> Path:
    """The folder that holds a pack's ONNX files. A named pack is downloaded if need be."""
    if pack == NO_FACES:
        raise NoFaceModel("Faces cannot be found with no face model. Name one with --face-model.")
    folder = folder_of(pack)
    if not folder.exists() and folder.name == pack:
        _download(pack)
    if identity(pack):
        return folder
    if deeper := next(folder.glob("*/*.onnx"), None):
        raise NoFaceModel(f"{folder} was unpacked one folder too deep. Move the files of {deeper.parent} up into it.")
    raise NoFaceModel(f"{folder} holds no .onnx files. {_supplying(pack)}")


def _download(pack: str) -> None:
    from pipelines.faces.model import insightface

    print(f"Downloading the face model {pack}. {TERMS}", file=sys.stderr)
    try:
        with redirect_stdout(sys.stderr):
            folder = Path(insightface().utils.ensure_available("models", pack, root=_ROOT))
    except (OSError, RuntimeError) as error:
        raise NoFaceModel(f"The face model {pack} could not be downloaded. {_supplying(pack)}") from error
    # Some of the archives hold a folder of their own name.
    for path in folder.glob(f"{pack}/*.onnx"):
        path.rename(folder / path.name)


def _supplying(pack: str) -> str:
    return (
        f"Unpack an insightface pack from github.com/deepinsight/insightface/releases into {folder_of(pack)}, or name"
        f" a folder with a detection and a recognition model with --face-model. {TERMS}"
    )
