"""The tables. A change here needs a migration in `db_migrations/versions`."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, DateTime, Double, ForeignKey, Index, MetaData, Text, UniqueConstraint, false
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
    WITHDRAWN = "withdrawn"


UNREVIEWABLE = {State.DROPPED, State.UNPROBED, State.WITHDRAWN}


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
    video_id: Mapped[int | None] = mapped_column(ForeignKey("videos.id"))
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
    """A case as it stands. `step` is the first review step that it lacks verdicts for; `reason` says why it is out."""

    __tablename__ = "cases"
    __table_args__ = (
        Index(None, "state", "video_id", "step", "rank"),
        Index(None, "state", "rank", "id"),
        Index(None, "is_check"),
        Index(None, "state", "kind", "reason"),
    )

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
    is_check: Mapped[bool] = mapped_column(server_default=false())
    """An accepted case that is slipped in among others, to see how carefully people answer."""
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
    __table_args__ = (UniqueConstraint("case_id", "version", "step", "reviewer"), Index(None, "reviewer", "step"))

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"))
    version: Mapped[int]
    step: Mapped[int]
    reviewer: Mapped[str] = mapped_column(index=True)
    said: Mapped[Json]
    blind: Mapped[bool]
    seconds: Mapped[float]
    created_at: Mapped[datetime] = mapped_column(default=now)


class EventRow(Table):
    """What else happened to a case: a skip, flag or comment, or a verdict that was withdrawn or set aside."""

    __tablename__ = "events"

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), index=True)
    version: Mapped[int]
    reviewer: Mapped[str] = mapped_column(index=True)
    kind: Mapped[str]
    text: Mapped[str] = mapped_column(default="")
    created_at: Mapped[datetime] = mapped_column(default=now)


class LeaseRow(Table):
    """A person's claim on the steps that a case has left, until they fall silent."""

    __tablename__ = "leases"

    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), primary_key=True)
    reviewer: Mapped[str] = mapped_column(primary_key=True, index=True)
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), index=True)
    step: Mapped[int]
    expires: Mapped[float]


class ExposureRow(Table):
    """The last step at which a person has been shown a video; 0 if only in the answer-only pass."""

    __tablename__ = "exposures"

    reviewer: Mapped[str] = mapped_column(primary_key=True)
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), primary_key=True)
    step: Mapped[int]
    watched: Mapped[bool]
    """Whether they have had the whole film."""
    seen_at: Mapped[float]

    @property
    def known(self) -> int:
        """The last step that they have nothing to learn from. Having the whole film is as good as step 2."""
        return max(self.step, 2 * self.watched)


class UserRow(Table):
    """Verdicts carry the `name`, so a user is disabled and never deleted."""

    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    password_hash: Mapped[str]
    disabled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)


class TokenRow(Table):
    """The hash of a session's cookie, or of an invite link. An invite with a `name` lets that user set a password."""

    __tablename__ = "tokens"

    hash: Mapped[str] = mapped_column(primary_key=True)
    purpose: Mapped[str]
    name: Mapped[str | None]
    role: Mapped[str | None]
    expires: Mapped[float]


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
    doing: Mapped[Json | None]
    """For each video that it works on, the stage and the share of it that is done."""
    settings: Mapped[str | None]
    """A hash of those that it mines under."""


class PaceRow(Table):
    """When a hosted model with a rate limit may next be called, by any process."""

    __tablename__ = "paces"

    model: Mapped[str] = mapped_column(primary_key=True)
    next_call: Mapped[float]


class RemovedRow(Table):
    """A released video that was removed. If it is added again, it is still in its split."""

    __tablename__ = "removed_videos"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    split: Mapped[str]


class ReleaseRow(Table):
    """A name stands for one content for good."""

    __tablename__ = "releases"

    name: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class StudioProjectRow(Table):
    """The project of one form on one Label Studio server. `remote_id` is null while the server lacks it."""

    __tablename__ = "studio_projects"
    __table_args__ = (UniqueConstraint("server", "form"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    server: Mapped[str]
    form: Mapped[str]
    mark: Mapped[str]
    remote_id: Mapped[int | None]
    reviews: Mapped[int]
    """The overlap that the server gives a new task."""
    since: Mapped[str | None]
    """The time, by the server's clock, before which every change has been read."""
    strangers: Mapped[list[Any]] = mapped_column(default=list)
    """Tasks in it that Reelproof did not send."""


class StudioTaskRow(Table):
    """One step of one version, as a Label Studio task that carries the `ticket`. `remote_id` is null while the server
    is not known to have it. The row stays after the task goes, since people may have seen it."""

    __tablename__ = "studio_tasks"
    __table_args__ = (Index(None, "project_id", "remote_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("studio_projects.id"))
    ticket: Mapped[str] = mapped_column(index=True)
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), index=True)
    version: Mapped[int]
    put_up_at: Mapped[datetime]
    step: Mapped[int]
    remote_id: Mapped[int | None]
    annotated: Mapped[int] = mapped_column(default=0)
    overlap: Mapped[int] = mapped_column(default=0)
    closed: Mapped[bool] = mapped_column(default=False)
    digest: Mapped[str | None]
    """Of the task as it was last read."""
    annotations: Mapped[list["StudioAnnotationRow"]] = relationship(cascade="all, delete-orphan")

    def arrived(self, remote_id: int, overlap: int) -> None:
        """It is on the server as a new task. Verdicts from one that it replaces stay, and follow it no more."""
        self.remote_id, self.overlap, self.annotated, self.closed, self.digest = remote_id, overlap, 0, False, None
        self.annotations = []


class StudioAnnotationRow(Table):
    """What became of an annotation when it was last read: a verdict, a skip, or a reason to set it aside."""

    __tablename__ = "studio_annotations"

    task_id: Mapped[int] = mapped_column(ForeignKey("studio_tasks.id"), primary_key=True)
    remote_id: Mapped[int] = mapped_column(primary_key=True)
    reviewer: Mapped[str]
    stamp: Mapped[str]
    verdict_id: Mapped[int | None] = mapped_column(ForeignKey("verdicts.id", ondelete="SET NULL"), index=True)
    skip: Mapped[bool]
    set_aside: Mapped[str | None]


class StudioUploadRow(Table):
    """A video file that has been uploaded to a Label Studio server."""

    __tablename__ = "studio_uploads"

    project_id: Mapped[int] = mapped_column(ForeignKey("studio_projects.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    address: Mapped[str]
