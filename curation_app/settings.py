"""A workspace's settings, from `settings.toml` in its folder and from the command line."""

import tomllib
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from inference.causes import explain
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint
from inference.models import defaults
from inference.models.chat import provider_of
from inference.models.hosted.provider import Hosting
from inference.text_files import read_text

if TYPE_CHECKING:
    from pipelines.mining.llm.wording import Wording


def _model_name(name: str) -> str:
    prefix, colon, model = (part.strip() for part in name.partition(":"))
    if colon and prefix.lower() in {"openai", "gemini", "local"} and model:
        return model if prefix.lower() == "local" and "/" in model else f"{prefix.lower()}:{model}"
    if (colon or "/" not in name) and not (name and Path(name).is_dir()):
        raise ValueError(f"{name!r} is no model. Write openai:MODEL, gemini:MODEL or local:MODEL")
    return name


def _listed(names: object) -> object:
    return [names] if isinstance(names, str) else names


ModelName = Annotated[str, AfterValidator(_model_name)]
ModelNames = Annotated[tuple[ModelName, ...], BeforeValidator(_listed)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Models(_Section):
    describing: ModelName = defaults.VISION_LANGUAGE
    """Describes events. A Hugging Face name, a folder, openai:MODEL or gemini:MODEL, as are the next three."""
    mining: ModelName | None = None
    """Writes questions. With none, the timeline miner does."""
    probing: ModelNames = Field(default=(defaults.VISION_LANGUAGE,), min_length=1)
    """Answers under the restricted views. It can be a list."""
    judging: ModelName | None = None
    """Checks written questions. With none, the mining model does."""
    image_text: str = defaults.IMAGE_TEXT
    """A SigLIP model, which compares frames with each other and with text."""
    sentences: str | None = None
    """Embeds sentences. With none, a MiniLM for the language of the questions."""
    speech: str = defaults.SPEECH
    """The Whisper model that transcribes a film with no subtitles."""
    faces: str = Field(default=defaults.FACES, min_length=1)
    """An insightface pack, by name or folder, or none."""

    @property
    def judge(self) -> str | None:
        return self.mining and (self.judging or self.mining)

    @property
    def guessers(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [*self.probing, self.judge])))

    @property
    def chatting(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.describing, self.mining, *self.guessers])))

    @property
    def hosted(self) -> list[str]:
        return [name for name in self.chatting if provider_of(name) != "local"]

    @property
    def describes_freely(self) -> bool:
        """SmolVLM2's descriptions are only fit to use once they are checked."""
        small = provider_of(self.describing) == "local" and "smolvlm" in self.describing.lower()
        return self.mining is not None and not small


class Questions(_Section):
    language: str = Field(default="English", min_length=1)
    """The language of the questions. Any but English needs a mining model."""
    per_family: int = Field(default=4, ge=1, le=20)
    """How many questions of each family a mining model is asked for, for each 40 events."""


class Glvc(_Section):
    """By default, the paper's filter on the catalogue."""

    languages: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ("English",)
    """Films that the catalogue gives none of these languages are left out. An empty list keeps all."""
    from_year: int = 1960
    """Earlier films are left out."""
    check_subtitles: bool = True
    """Whether subtitles are fitted to the speech."""
    per_scene: int = Field(default=6, ge=1, le=30)
    """Questions a scene."""
    frames_per_scene: int = Field(default=96, ge=4, le=400)
    """The most frames of a scene that a mining model is shown."""


class Review(_Section):
    reviews: int = Field(default=1, ge=1, le=9)
    """How many people must pass each step of a case."""
    lease_minutes: float = Field(default=30, gt=0)
    """How long a case stays with a reviewer who has fallen silent."""
    check_every: int = Field(default=20, ge=1)
    """Blind answers between two check cases."""
    session_days: float = Field(default=14, gt=0)
    """How long a login lasts."""


class Settings(_Section):
    models: Models = Models()
    questions: Questions = Questions()
    glvc: Glvc = Glvc()
    review: Review = Review()
    hosted: dict[ModelName, Hosting] = {}
    budget: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The most dollars that the workspace may spend in all, over every run and worker. --budget overrides it."""
    prompts: Path | None = None
    """The folder of edited prompts. With none, prompts in the workspace."""

    def hosting(self, name: str) -> Hosting:
        return self.hosted.get(name, Hosting())

    @property
    def sentences(self) -> str:
        english = self.questions.language.casefold() in {"english", "en"}
        return self.models.sentences or (defaults.SENTENCES if english else defaults.SENTENCES_IN_ANY_LANGUAGE)

    @cached_property
    def wording(self) -> "Wording":
        from pipelines.mining.llm.wording import Wording

        return Wording.read(self.prompts, self.questions.language)

    @cached_property
    def face_weights(self) -> str | None:
        """What tells the face model from others; None if it is not on this machine."""
        from pipelines.faces.packs import identity

        return identity(self.models.faces)

    @cached_property
    def digest(self) -> str:
        """Of all that decides what mining makes, but the face model, which some machines may lack."""
        texts = self.wording.texts if self.models.mining else None
        models = self.models.model_dump(exclude={"faces"})
        return fingerprint(
            models, self.identity(*self.models.chatting), self.questions.model_dump(), self.glvc.model_dump(), texts
        )

    def without_faces(self) -> "Settings":
        data = self.model_dump(exclude_unset=True)
        return Settings.model_validate(data | {"models": data.get("models", {}) | {"faces": defaults.NO_FACES}})

    def filters(self, catalog: dict[str, Any] | None) -> str | None:
        """Why a film with this entry in the catalogue is left out of a GLVC set."""
        from pipelines.catalog import Entry, filtered_because

        return filtered_because(Entry(**(catalog or {})), self.glvc.languages, self.glvc.from_year)

    def identity(self, *names: str | None) -> str:
        """What of these models' settings changes their replies."""
        hostings = [(name, self.hosting(name)) for name in names if name]
        return fingerprint([(name, each.reasoning, each.reasoning_effort, each.media) for name, each in hostings])


def read_settings(
    folder: Path, llm: str | None = None, url: str | None = None, language: str | None = None, faces: str | None = None
) -> Settings:
    """`llm` takes every role that the file does not give to another model, and always that of mining."""
    path = folder / "settings.toml"
    try:
        data = tomllib.loads(read_text(path, limit_mb=1)) if path.exists() else {}
        settings = Settings.model_validate(data)
    except tomllib.TOMLDecodeError as error:
        raise ReelproofError(f"{path}: is not TOML ({error})") from error
    except ValidationError as error:
        raise ReelproofError(f"{path}: {explain(error)}") from error

    data = settings.model_dump(exclude_unset=True) | {"prompts": folder / (settings.prompts or "prompts")}
    try:
        if llm is not None:
            data["models"] = _roles(_model_name(llm), settings) | data.get("models", {}) | {"mining": llm}
        if faces is not None:
            data["models"] = data.get("models", {}) | {"faces": faces}
        if language is not None:
            data["questions"] = data.get("questions", {}) | {"language": language}
        settings = Settings.model_validate(data)
        if url is not None:
            settings = Settings.model_validate(data | {"hosted": _served_at(url, settings, llm)})
    except ValueError as error:
        raise ReelproofError(explain(error) if isinstance(error, ValidationError) else str(error)) from error
    _check_sections(settings, path)
    if settings.models.mining is None and settings.sentences == defaults.SENTENCES_IN_ANY_LANGUAGE:
        raise ReelproofError("The timeline miner writes English only. For another language, name a model with --llm.")
    return settings


def _roles(llm: str, settings: Settings) -> dict[str, Any]:
    """A model that takes no pictures leaves describing and probing to the default one."""
    if provider_of(llm) == "local":
        from transformers import AutoConfig

        from inference.models.generic import sees
        from inference.models.loading import pretrained

        seeing = sees(pretrained(AutoConfig, llm.removeprefix("local:")))
    else:
        seeing = settings.hosting(llm).media != "none"
    return {"describing": llm, "probing": llm} if seeing else {}


def _served_at(url: str, settings: Settings, llm: str | None) -> dict[str, Any]:
    """No model of that provider is left to go to the provider itself, which the curator may not want to see the
    films."""
    named = llm and _model_name(llm)
    provider = provider_of(named) if named else "openai"
    names = [name for name in settings.models.hosted if provider_of(name) == provider]
    if not names:
        raise ValueError("--llm-url needs a hosted model, as in --llm openai:MODEL")
    hosted = {name: hosting.model_dump() for name, hosting in settings.hosted.items()}
    moved = [name for name in names if name == named or not settings.hosting(name).url]
    return hosted | {name: hosted.get(name, {}) | {"url": url} for name in moved}


def _check_sections(settings: Settings, path: Path) -> None:
    """A misspelt section would send its model's calls to the provider and not to the curator's own server."""
    unused = [name for name, hosting in settings.hosted.items() if hosting.url and name not in settings.models.hosted]
    for name in settings.models.hosted:
        if not settings.hosting(name).url and (alike := get_close_matches(name, unused, cutoff=0.92)):
            raise ReelproofError(f'{path}: [hosted."{alike[0]}"] is for no model in use. Is it meant for {name}?')
