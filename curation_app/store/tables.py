"""The tables. A change here needs a migration in `db_migrations/versions`."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, DateTime, Double, ForeignKey, Index, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

Json = dict[str, Any]


def now() -> datetime:
    return datetime.now(UTC)


class State(StrEnum):
    DROPPED = "dropped"
    UNPROBED = "unprobed"
    OPEN = "open"
    DISPUTED = "disputed"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        datetime: DateTime(timezone=True),
        Json: JSON(none_as_null=True),
        list[Any]: JSON,
    }


class VideoRow(Table):
    """A video is its content. `playback` is "source" or "copy" once a browser can play it."""

    __tablename__ = "videos"

    id: Mapped[int] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str] = mapped_column(unique=True)
    duration: Mapped[float]
    width: Mapped[int]
    height: Mapped[int]
    playback: Mapped[str | None]
    cues: Mapped[list[Any]] = mapped_column(default=list, deferred=True)
    to_mine: Mapped[bool] = mapped_column(default=False)
    """False for a video that only imported cases brought in."""
    funnel: Mapped[Json | None]
    """Counts of its events, once they are described."""
    kind: Mapped[str] = mapped_column(server_default="smme")
    """The kind of set that it is mined for."""
    cues_digest: Mapped[str | None]
    catalog: Mapped[Json | None]
    cast: Mapped[Json | None]
    """Its cast photos as `photos`, each a name and a path, and the `digest` of their content."""
    split: Mapped[str | None]
    """Where a release has put it. It stays there."""
    added_at: Mapped[datetime] = mapped_column(default=now)
    locations: Mapped[list["LocationRow"]] = relationship(back_populates="video", order_by="LocationRow.path")


class LocationRow(Table):
    """Where a video was seen. While size and time agree, the file is not read again."""

    __tablename__ = "locations"

    path: Mapped[str] = mapped_column(primary_key=True)
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), index=True)
    size: Mapped[int] = mapped_column(BigInteger)
    modified_ns: Mapped[int] = mapped_column(BigInteger)
    video: Mapped[VideoRow] = relationship(back_populates="locations")


class ResultRow(Table):
    """A finished stage, under a key made of its inputs, settings and version."""

    __tablename__ = "results"

    key: Mapped[str] = mapped_column(primary_key=True)
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), index=True)
    stage: Mapped[str]
    value: Mapped[Json]
    seconds: Mapped[float]
    complete: Mapped[bool] = mapped_column(default=True)
    """False if some of its calls got no reply. The next run does the stage again, and asks only those."""


class ReplyRow(Table):
    """A model's answer to one call, under a hash of the call."""

    __tablename__ = "replies"

    key: Mapped[str] = mapped_column(primary_key=True)
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), index=True)
    value: Mapped[list[Any]]


class CallRow(Table):
    """A call to a hosted model. Until it is `settled` by the provider's counts, it stands at the most that it can cost.
    `dollars` is null where the price is not known."""

    __tablename__ = "calls"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"))
    model: Mapped[str]
    batch: Mapped[bool]
    settled: Mapped[bool]
    input_tokens: Mapped[int]
    output_tokens: Mapped[int]
    audio_tokens: Mapped[int]
    dollars: Mapped[float | None]
    created_at: Mapped[datetime] = mapped_column(default=now)


class BatchRow(Table):
    """A provider's batch that is under way, with the call that stands for each of its replies' keys."""

    __tablename__ = "batches"

    id: Mapped[str] = mapped_column(primary_key=True)
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"))
    model: Mapped[str]
    entries: Mapped[Json]


class SceneRow(Table):
    """`mined` is the key of the stage that wrote its questions, and null while it waits for them."""

    __tablename__ = "scenes"

    id: Mapped[int] = mapped_column(primary_key=True)
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), index=True)
    start: Mapped[float]
    end: Mapped[float]
    dropped: Mapped[bool] = mapped_column(default=False)
    edited: Mapped[bool] = mapped_column(default=False)
    mined: Mapped[str | None]
    miner: Mapped[str | None]
    counts: Mapped[Json | None]

    @property
    def span(self) -> tuple[float, float]:
        return self.start, self.end


class CharacterRow(Table):
    """One that a person has `edited` is never regrouped or renamed by a model."""

    __tablename__ = "characters"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), index=True)
    number: Mapped[int]
    name: Mapped[str | None]
    edited: Mapped[bool] = mapped_column(default=False)
    tracks: Mapped[list["TrackRow"]] = relationship(back_populates="character", order_by="TrackRow.start")

    @property
    def label(self) -> str:
        return self.name or f"Person {self.number}"


class TrackRow(Table):
    """One face in one shot. A track that is `dismissed` was said by a person to be no face, or nobody who matters."""

    __tablename__ = "tracks"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), index=True)
    character_id: Mapped[int | None] = mapped_column(ForeignKey("characters.id"), index=True)
    dismissed: Mapped[bool] = mapped_column(default=False)
    start: Mapped[float]
    end: Mapped[float]
    quality: Mapped[float]
    boxes: Mapped[list[Any]]
    vector: Mapped[bytes] = mapped_column(deferred=True)
    portrait: Mapped[bytes] = mapped_column(deferred=True)
    character: Mapped[CharacterRow | None] = relationship(back_populates="tracks")


class CaseRow(Table):
    """A case as it stands. `step` is the review step that it waits for; `reason` says why it is out."""

    __tablename__ = "cases"
    __table_args__ = (Index(None, "state", "video_id", "step", "rank"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    public_id: Mapped[str] = mapped_column(unique=True)
    video_id: Mapped[int | None] = mapped_column(ForeignKey("videos.id"), index=True)
    origin: Mapped[str]
    kind: Mapped[str]
    state: Mapped[str]
    reason: Mapped[str | None]
    step: Mapped[int]
    rank: Mapped[int]
    version: Mapped[int]
    record: Mapped[Json]
    probes: Mapped[Json | None]
    flags: Mapped[list[Any]] = mapped_column(default=list)
    video: Mapped[VideoRow | None] = relationship()
    versions: Mapped[list["VersionRow"]] = relationship(order_by="VersionRow.number")


class VersionRow(Table):
    """A case as it was put up for review. `author` is null unless a person fixed it."""

    __tablename__ = "case_versions"

    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    record: Mapped[Json]
    author: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)


class VerdictRow(Table):
    """What one person said of one version at one step. It is not `blind` if they had seen a later step of that
    video."""

    __tablename__ = "verdicts"
    __table_args__ = (UniqueConstraint("case_id", "version", "step", "reviewer"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"))
    version: Mapped[int]
    step: Mapped[int]
    reviewer: Mapped[str] = mapped_column(index=True)
    said: Mapped[Json]
    blind: Mapped[bool]
    seconds: Mapped[float]
    created_at: Mapped[datetime] = mapped_column(default=now)


class FailureRow(Table):
    """The latest failure of a file, until it works."""

    __tablename__ = "failures"

    path: Mapped[str] = mapped_column(primary_key=True)
    stage: Mapped[str] = mapped_column(primary_key=True)
    video_id: Mapped[int | None] = mapped_column(ForeignKey("videos.id"))
    cause: Mapped[str]


class WorkerRow(Table):
    """A live process that runs stages."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    pid: Mapped[int]
    heartbeat: Mapped[float]


class ReleaseRow(Table):
    """A name stands for one content for good."""

    __tablename__ = "releases"

    name: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
