"""People, their sessions and leases, what they have seen, and the history of a case."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "tokens",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("role", sa.Text(), nullable=True),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("hash", name="pk_tokens"),
    )
    op.create_table(
        "users",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_users"),
    )
    op.create_table(
        "exposures",
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("video_id", sa.Integer(), nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("watched", sa.Boolean(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["video_id"], ["videos.id"], name="fk_exposures_video_id"),
        sa.PrimaryKeyConstraint("reviewer", "video_id", name="pk_exposures"),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name="fk_events_case_id"),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
    )
    op.create_index("ix_events_case_id", "events", ["case_id"], unique=False)
    op.create_index("ix_events_reviewer", "events", ["reviewer"], unique=False)
    op.create_table(
        "leases",
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("video_id", sa.Integer(), nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name="fk_leases_case_id"),
        sa.ForeignKeyConstraint(["video_id"], ["videos.id"], name="fk_leases_video_id"),
        sa.PrimaryKeyConstraint("case_id", "reviewer", name="pk_leases"),
    )
    op.create_index("ix_leases_reviewer", "leases", ["reviewer"], unique=False)
    op.create_index("ix_leases_video_id", "leases", ["video_id"], unique=False)
    op.add_column("cases", sa.Column("is_check", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.create_index("ix_cases_is_check", "cases", ["is_check"], unique=False)
    op.create_index("ix_cases_state_rank_id", "cases", ["state", "rank", "id"], unique=False)
    op.create_index("ix_verdicts_reviewer_step", "verdicts", ["reviewer", "step"], unique=False)
    op.add_column("workers", sa.Column("doing", sa.JSON(none_as_null=True), nullable=True))
    op.execute(
        "INSERT INTO exposures (reviewer, video_id, step, watched, seen_at)"
        " SELECT v.reviewer, c.video_id, max(v.step), max(v.step) > 1, max(v.id)"
        " FROM verdicts v JOIN cases c ON c.id = v.case_id WHERE c.video_id IS NOT NULL GROUP BY v.reviewer, c.video_id"
    )
