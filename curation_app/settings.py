"""A workspace's settings, from `settings.toml` in its folder."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from inference.errors import ReelproofError
from inference.json_lines import explain
from inference.models import defaults
from inference.text_files import read_text


class Models(BaseModel):
    """Each is a Hugging Face name or a folder."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    describing: str = defaults.VISION_LANGUAGE
    probing: str = defaults.VISION_LANGUAGE
    image_text: str = defaults.IMAGE_TEXT


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    models: Models = Models()


def read_settings(folder: Path) -> Settings:
    path = folder / "settings.toml"
    try:
        return Settings.model_validate(tomllib.loads(read_text(path, limit_mb=1)) if path.exists() else {})
    except tomllib.TOMLDecodeError as error:
        raise ReelproofError(f"{path}: is not TOML ({error})") from error
    except ValidationError as error:
        raise ReelproofError(f"{path}: {explain(error)}") from error
