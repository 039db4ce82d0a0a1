"""What workers share, and what outlives a removed video: its spending and its split."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("workers", sa.Column("settings", sa.Text(), nullable=True))
    op.create_index("ix_cases_state_kind_reason", "cases", ["state", "kind", "reason"])
    op.create_table(
        "paces",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("next_call", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("model", name="pk_paces"),
    )
    op.create_table(
        "removed_videos",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("split", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name="pk_removed_videos"),
    )
    with op.batch_alter_table("calls", table_kwargs={"sqlite_autoincrement": True}) as calls:
        calls.alter_column("video_id", existing_type=sa.Integer(), nullable=True)
