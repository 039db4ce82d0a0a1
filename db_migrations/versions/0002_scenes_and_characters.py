"""Scenes, characters and their tracks; a film's kind, catalogue entry, cast and split."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "characters",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("video_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("edited", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["video_id"], ["videos.id"], name="fk_characters_video_id"),
        sa.PrimaryKeyConstraint("id", name="pk_characters"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_characters_video_id", "characters", ["video_id"], unique=False)
    op.create_table(
        "scenes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("video_id", sa.Integer(), nullable=False),
        sa.Column("start", sa.Double(), nullable=False),
        sa.Column("end", sa.Double(), nullable=False),
        sa.Column("dropped", sa.Boolean(), nullable=False),
        sa.Column("edited", sa.Boolean(), nullable=False),
        sa.Column("mined", sa.Text(), nullable=True),
        sa.Column("miner", sa.Text(), nullable=True),
        sa.Column("counts", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["video_id"], ["videos.id"], name="fk_scenes_video_id"),
        sa.PrimaryKeyConstraint("id", name="pk_scenes"),
    )
    op.create_index("ix_scenes_video_id", "scenes", ["video_id"], unique=False)
    op.create_table(
        "tracks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("video_id", sa.Integer(), nullable=False),
        sa.Column("character_id", sa.Integer(), nullable=True),
        sa.Column("dismissed", sa.Boolean(), nullable=False),
        sa.Column("start", sa.Double(), nullable=False),
        sa.Column("end", sa.Double(), nullable=False),
        sa.Column("quality", sa.Double(), nullable=False),
        sa.Column("boxes", sa.JSON(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.Column("portrait", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["character_id"], ["characters.id"], name="fk_tracks_character_id"),
        sa.ForeignKeyConstraint(["video_id"], ["videos.id"], name="fk_tracks_video_id"),
        sa.PrimaryKeyConstraint("id", name="pk_tracks"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_tracks_character_id", "tracks", ["character_id"], unique=False)
    op.create_index("ix_tracks_video_id", "tracks", ["video_id"], unique=False)
    op.add_column("videos", sa.Column("kind", sa.Text(), server_default="smme", nullable=False))
    op.add_column("videos", sa.Column("cues_digest", sa.Text(), nullable=True))
    op.add_column("videos", sa.Column("catalog", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("videos", sa.Column("cast", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("videos", sa.Column("split", sa.Text(), nullable=True))
