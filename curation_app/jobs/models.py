"""The models of one run. Each is loaded or connected once, and only if it is needed."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import select

from curation_app.ledger import Ledger, VideoBooks
from curation_app.settings import Settings
from curation_app.store.tables import BatchRow
from curation_app.workspace import Workspace
from inference.models.cached import CachedChat
from inference.models.chat import ChatModel, load_chat_model
from inference.models.hosted.chat import HostedChat
from inference.models.hosted.service import Service, price_of
from inference.models.image_text import ImageTextSpace, Siglip
from inference.models.sentences import Sentences
from pipelines.faces.model import FaceModel

if TYPE_CHECKING:
    from inference.models.whisper import Whisper

Model = TypeVar("Model")


@dataclass(frozen=True)
class Spending:
    budget: float | None = None
    batch: bool = False


class Models:
    """A missing API key or price is refused here, before any work is done."""

    def __init__(self, workspace: Workspace, settings: Settings, spending: Spending) -> None:
        self._workspace, self._settings, self._batch = workspace, settings, spending.batch
        prices = {name: price_of(name, settings.hosting(name)) for name in {*settings.models.hosted, *settings.hosted}}
        used = {name: price for name, price in prices.items() if price or name in settings.models.hosted}
        budget = settings.budget if spending.budget is None else spending.budget
        self._ledger = Ledger(workspace, used, budget if settings.models.hosted else None)
        self._services = {name: Service(name, settings.hosting(name)) for name in settings.models.hosted}
        self._loaded: dict[tuple[object, str], Any] = {}
        self._loading = threading.Lock()

    def chats(self, video_id: int) -> dict[str, ChatModel]:
        """Every chat model of the settings by name, keeping one video's books."""
        books = VideoBooks(self._ledger, video_id)
        return {
            name: HostedChat(self._services[name], books, batch=self._batch)
            if name in self._services
            else CachedChat(name, lambda name: self._once(load_chat_model, name), books)
            for name in self._settings.models.chatting
        }

    @property
    def image_text(self) -> ImageTextSpace:
        return self._once(Siglip, self._settings.models.image_text)

    @property
    def sentences(self) -> Sentences:
        return self._once(Sentences, self._settings.sentences)

    @property
    def whisper(self) -> "Whisper":
        from inference.models.whisper import Whisper

        return self._once(Whisper, self._settings.models.speech)

    @property
    def faces(self) -> FaceModel:
        return self._once(FaceModel, self._settings.models.faces)

    def forget(self, sha256: str) -> None:
        for service in self._services.values():
            service.provider.forget(sha256)

    def close(self) -> None:
        for service in self._services.values():
            service.stop()
        with self._workspace.read() as session:
            waiting = set(session.scalars(select(BatchRow.model)))
        for name, service in self._services.items():
            service.close(keep_uploads=name in waiting)

    def _once(self, load: Callable[[str], Model], name: str) -> Model:
        with self._loading:
            if (load, name) not in self._loaded:
                self._loaded[load, name] = load(name)
            model: Model = self._loaded[load, name]
            return model
