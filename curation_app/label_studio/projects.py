"""A workspace's projects on a server."""

import secrets
from contextlib import suppress

from sqlalchemy import delete, select, update

from curation_app.label_studio.client import Absent, Server
from curation_app.label_studio.forms import FORMS, MODEL_VERSION, Form
from curation_app.store.tables import StudioProjectRow, StudioTaskRow, StudioUploadRow
from curation_app.workspace import Workspace

_LONGEST_TITLE = 50


def projects_on(workspace: Workspace, server: Server) -> list[StudioProjectRow]:
    """Those of the review steps that the server is thought to have."""
    rows = select(StudioProjectRow).where(
        StudioProjectRow.server == server.name,
        StudioProjectRow.remote_id.is_not(None),
        StudioProjectRow.form.in_(FORMS),
    )
    with workspace.read() as session:
        found = session.scalars(rows).all()
    return sorted(found, key=lambda row: list(FORMS).index(row.form))


def still_there(workspace: Workspace, server: Server, project: StudioProjectRow) -> bool:
    """A project that is gone is forgotten, so that its tasks are sent again. Verdicts that came from it stay."""
    if project.remote_id is None:
        return False
    with suppress(Absent):
        if project.mark in server.call("GET", f"projects/{project.remote_id}/")["label_config"]:
            return True
    with workspace.write() as session:
        session.execute(update(StudioTaskRow).filter_by(project_id=project.id).values(remote_id=None))
        session.execute(delete(StudioUploadRow).filter_by(project_id=project.id))
        project.remote_id, project.since, project.strangers = None, None, []
        session.merge(project)
    return False


def project_for(workspace: Workspace, server: Server, form: Form) -> StudioProjectRow:
    """It is made if the server lacks it. Its mark is stored first, so that one made just before a crash is found."""
    with workspace.write() as session:
        project = session.scalar(select(StudioProjectRow).filter_by(server=server.name, form=form.name))
        if project is None:
            mark, reviews = secrets.token_hex(8), workspace.review.reviews
            session.add(project := StudioProjectRow(server=server.name, form=form.name, mark=mark, reviews=reviews))
    if still_there(workspace, server, project):
        return project
    title = f"{form.title} - {workspace.folder.name}"[:_LONGEST_TITLE]
    namesakes = server.call("GET", "projects/", params={"title": form.title, "page_size": 100})["results"]
    settings = {
        "title": title,
        "description": form.description,
        "label_config": form.config(project.mark),
        "maximum_annotations": project.reviews,
        "model_version": MODEL_VERSION,
        "show_collab_predictions": True,
        "skip_queue": "REQUEUE_FOR_OTHERS",
    }
    made = next((each for each in namesakes if project.mark in each["label_config"]), None)
    project.remote_id = (made or server.call("POST", "projects/", json=settings))["id"]
    with workspace.write() as session:
        session.merge(project)
    return project
