import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import update

from curation_app.store.tables import CaseRow, State
from curation_app.workspace import Workspace
from pipelines.sample_film import story, write_film
from tests.face_weights import buffalo_sc
from tests.films import write_numbered
from tests.postgresql import running_postgresql
from tests.services import KEY, Server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Two test processes share the cores, and threads that spin while they wait would take them from each other.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

ROOT = Path(__file__).parent.parent
REELPROOF = str(Path(sys.executable).with_name("reelproof"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture run in one process: those of a file, and all that use `curated`."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("curated" if "curated" in item.fixturenames else item.path.stem))


def program(name, path=None):
    """A program's path. Where it is absent the test skips, except in CI."""
    if not (found := shutil.which(name, path=path)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def reelproof(*arguments, ok=True, **options):
    done = subprocess.run([REELPROOF, *map(str, arguments)], capture_output=True, text=True, timeout=1200, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stderr
    return done


def reelproof_json(*arguments, **options):
    return json.loads(reelproof(*arguments, "--json", **options).stdout)


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def case_record(id="c1", **fields):
    record = {
        "id": id,
        "kind": "smme",
        "video": "film.mp4",
        "question": f"What happens in {id}?",
        "options": ["It rains", "It snows", "It hails", "It clears"],
        "answer": 2,
        "evidence": [[1.0, 2.0], [8.0, 9.0]],
        "shortcut": {"type": "visual", "distractor": 0, "clip": [4.0, 6.0]},
    }
    return {name: value for name, value in (record | fields).items() if value is not None}


def accept_all(workspace):
    with workspace.write() as session:
        session.execute(update(CaseRow).where(CaseRow.state == State.OPEN).values(state=State.ACCEPTED))


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    monkeypatch.delenv("REELPROOF_DATABASE_URL", raising=False)
    monkeypatch.delenv("REELPROOF_WORKSPACE", raising=False)
    monkeypatch.setenv("REELPROOF_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def media():
    folder = ROOT.parent / "shared" / "media"
    if not folder.is_dir():
        pytest.skip("the real films in ../shared/media are absent")
    return folder


@pytest.fixture(scope="session")
def orl(media):
    return media / "faces" / "orl"


@pytest.fixture(scope="session")
def face_pack():
    return buffalo_sc()


@pytest.fixture
def film(tmp_path):
    """Ten seconds that a browser can play, each frame showing its own number."""
    return write_numbered(tmp_path / "film.mp4", [number / 24 for number in range(240)])


@pytest.fixture(scope="session")
def postgresql_server():
    folders = os.pathsep.join([*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]])
    with running_postgresql(program("initdb", folders), program("pg_ctl", folders)) as server:
        yield server


@pytest.fixture
def postgresql(postgresql_server, own_environment, monkeypatch):
    with postgresql_server.database() as url:
        monkeypatch.setenv("REELPROOF_DATABASE_URL", url)
        yield postgresql_server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """A test that uses this runs on both."""
    if request.param == "postgresql":
        request.getfixturevalue("postgresql")
    return request.param


@pytest.fixture
def workspace(request, tmp_path):
    if "database" in request.fixturenames:
        request.getfixturevalue("database")
    return Workspace(tmp_path / "workspace", create=True)


@pytest.fixture
def server(monkeypatch):
    for variable in ("OPENAI_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(variable, KEY)
    with Server() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def curated(tmp_path_factory):
    """The sample story, with subtitles and beside a broken file, curated on the real models."""
    folder = tmp_path_factory.mktemp("curated")
    (folder / "videos").mkdir()
    write_film(folder / "videos" / "story.mp4", story())
    (folder / "videos" / "story.srt").write_text("1\n00:00:05,000 --> 00:00:07,000\nLook at that.\n")
    (folder / "videos" / "broken.mp4").write_bytes(b"not a video")
    output = reelproof("curate", folder / "videos", "--no-review", "--workspace", folder / "workspace")
    (folder / "output.txt").write_text(output.stderr)
    return folder
