"""Driving a real Label Studio server, as its owner, an annotator and a team."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from sqlalchemy import select

from curation_app.importing import import_cases
from curation_app.label_studio.home import read_login
from curation_app.label_studio.sync import Sync
from curation_app.review.verdicts import Verdict, record
from curation_app.store.tables import CaseRow, StudioProjectRow, VerdictRow
from curation_app.workspace import Workspace
from tests.conftest import REELPROOF, case_record, write_lines

PASSWORD = "a long test password"


@dataclass
class Studio:
    folder: Path
    process: subprocess.Popen
    url: str
    invite: str
    email: str
    password: str


@contextmanager
def serving(folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("REELPROOF_")}
    with (
        (folder / "serve.txt").open("w") as log,
        subprocess.Popen(
            [REELPROOF, "label-studio", "serve", "--json", *arguments],
            cwd=folder,
            env=environment | {"REELPROOF_CACHE": str(folder / "cache")},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            text = ""
            while not text.endswith("}\n"):
                text += (line := process.stdout.readline())
                assert line, (folder / "serve.txt").read_text()
            yield process, json.loads(text)
        finally:
            process.kill()


class Person:
    """Someone who has signed up through the invite link."""

    def __init__(self, studio, email):
        self.email, self.http = email, httpx.Client(base_url=studio.url, trust_env=False, timeout=60)
        self.http.get(studio.invite)
        form = {"email": email, "password": PASSWORD, "csrfmiddlewaretoken": self.http.cookies["csrftoken"]}
        assert self.http.post(studio.invite, data=form | {"how_find_us": "Other"}).status_code == 302

    def call(self, method, path, **options):
        response = self.http.request(method, f"/api/{path}", **options).raise_for_status()
        return response.json() if response.content else None

    def annotate(self, task, result, **fields):
        return self.call("POST", f"tasks/{task['id']}/annotations/", json={"result": result, **fields})["id"]

    def edit(self, annotation, result):
        self.call("PATCH", f"annotations/{annotation}/", json={"result": result})

    def offered(self, task):
        """The id of the task that the page would show next in this one's project."""
        response = self.http.get(f"/api/projects/{task['project']}/next/")
        return None if response.status_code == 404 else response.json()["id"]


class Team:
    """Another workspace, to which the server is a team's."""

    def __init__(self, studio, reader, folder, names, reviews=1):
        self._reader, self.workspace = reader, Workspace(folder / "workspace", create=True)
        (folder / "workspace" / "settings.toml").write_text(f"[review]\nreviews = {reviews}\n")
        records = [case_record(name, kind="qa", shortcut=None, question=name) for name in names]
        import_cases(self.workspace, write_lines(folder / "cases.jsonl", records))
        self.token = read_login(studio.folder / "workspace").token
        self.sync = Sync(self.workspace, studio.url, self.token).run

    def listed(self, form):
        [project] = self.rows(StudioProjectRow, form=form.name)
        return self._reader.call("GET", "tasks/", params={"project": project.remote_id, "fields": "all"})["tasks"]

    def tasks(self, form):
        return {task["data"]["question"]: task for task in self.listed(form)}

    def rows(self, table, **filters):
        with self.workspace.read() as session:
            return session.scalars(select(table).filter_by(**filters)).all()

    def case(self, name):
        return self.rows(CaseRow, public_id=name)[0]

    def answers(self):
        return [(each.reviewer[:3], each.said["answer"], each.blind) for each in self.rows(VerdictRow, step=2)]

    def answer_in_app(self, reviewer, name, said):
        return record(self.workspace, reviewer, Verdict(case=self.case(name).id, version=1, step=2, said=said))
