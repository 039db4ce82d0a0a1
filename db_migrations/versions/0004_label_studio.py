"""Projects, tasks, annotations and uploads in Label Studio."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "studio_projects",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("server", sa.Text(), nullable=False),
        sa.Column("form", sa.Text(), nullable=False),
        sa.Column("mark", sa.Text(), nullable=False),
        sa.Column("remote_id", sa.Integer(), nullable=True),
        sa.Column("reviews", sa.Integer(), nullable=False),
        sa.Column("since", sa.Text(), nullable=True),
        sa.Column("strangers", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_studio_projects"),
        sa.UniqueConstraint("server", "form", name="uq_studio_projects_server_form"),
    )
    op.create_table(
        "studio_uploads",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["studio_projects.id"], name="fk_studio_uploads_project_id"),
        sa.PrimaryKeyConstraint("project_id", "name", name="pk_studio_uploads"),
    )
    op.create_table(
        "studio_tasks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("ticket", sa.Text(), nullable=False),
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("put_up_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("remote_id", sa.Integer(), nullable=True),
        sa.Column("annotated", sa.Integer(), nullable=False),
        sa.Column("overlap", sa.Integer(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name="fk_studio_tasks_case_id"),
        sa.ForeignKeyConstraint(["project_id"], ["studio_projects.id"], name="fk_studio_tasks_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_studio_tasks"),
    )
    op.create_index("ix_studio_tasks_case_id", "studio_tasks", ["case_id"], unique=False)
    op.create_index("ix_studio_tasks_project_id_remote_id", "studio_tasks", ["project_id", "remote_id"], unique=False)
    op.create_index("ix_studio_tasks_ticket", "studio_tasks", ["ticket"], unique=False)
    op.create_table(
        "studio_annotations",
        sa.Column("task_id", sa.Integer(), nullable=False),
        sa.Column("remote_id", sa.Integer(), nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("verdict_id", sa.Integer(), nullable=True),
        sa.Column("skip", sa.Boolean(), nullable=False),
        sa.Column("set_aside", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["task_id"], ["studio_tasks.id"], name="fk_studio_annotations_task_id"),
        sa.ForeignKeyConstraint(
            ["verdict_id"], ["verdicts.id"], name="fk_studio_annotations_verdict_id", ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("task_id", "remote_id", name="pk_studio_annotations"),
    )
    op.create_index("ix_studio_annotations_verdict_id", "studio_annotations", ["verdict_id"], unique=False)
