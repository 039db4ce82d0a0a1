"""What the review server gives to whom."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from sqlalchemy import select

from curation_app import people
from curation_app.funnel import funnel
from curation_app.ports import free_port
from curation_app.review.logins import FAILURES_A_NAME
from curation_app.store.tables import VerdictRow
from inference.fingerprints import file_sha256
from inference.video.reader import Video
from tests.browsing import PASSWORD, Client, serving
from tests.conftest import reelproof, reelproof_json
from tests.films import number_on
from tests.reviewers import team

WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec_WebSocket_Version": "13",
    "Sec_WebSocket_Key": "A" * 22 + "==",
}


@pytest.fixture
def port():
    return free_port("127.0.0.1", 0)


def joined(workspace, port, name):
    client = Client(port)
    assert client.form(f"/invite/{people.invite(workspace)}", name=name, password=PASSWORD) == 303
    return client


def test_without_logins_it_streams_by_range_and_only_to_its_own_pages(port, film):
    reelproof("add", film)
    with serving(port):
        path, client = f"/films/{file_sha256(film)}", Client(port)
        assert client.request(path, Range="bytes=10-19") == (206, film.read_bytes()[10:20])
        assert client.headers["X-Frame-Options"] == "DENY"
        assert client.request(f"/films/{'0' * 64}")[0] == 404
        elsewhere = [
            {"Host": "example.test"},
            {"Origin": "http://localhost:1"},
            {"Origin": "null"},
            {"X_Forwarded_For": "127.0.0.1"},
        ]
        for headers in [*elsewhere, {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "video"}]:
            assert client.request(path, **headers)[0] == 403
            assert Client(port).request("/_stcore/stream", **WEBSOCKET, **headers)[0] == 403
        assert Client(port).request("/_stcore/stream", **WEBSOCKET)[0] == 101
        assert client.request("/api/review", "{}", Content_Type="text/plain")[0] == 415
        assert "in use" in reelproof("review", "--port", port, ok=False).stderr


def test_once_there_is_a_user_everything_needs_a_session(port, tmp_path):
    workspace = team(tmp_path, 1)
    with serving(port):
        film, ann, nobody = f"/films/{file_sha256(tmp_path / '0.mp4')}", joined(workspace, port, "Ann"), Client(port)
        assert "HttpOnly" in ann.headers["set-cookie"]
        assert {nobody.request(path)[0] for path in ("/", film, "/clips/1/1", f"/invite/{'x' * 43}/../../")} == {401}
        assert (nobody.api(), nobody.request("/", Accept="text/html")[0]) == (401, 303)
        assert Client(port).request("/_stcore/stream", **WEBSOCKET)[0] == 403
        assert Client(port).request("/_stcore/stream", **WEBSOCKET, Cookie=ann.cookie)[0] == 101
        assert {
            ann.api("scenes", video=1),
            ann.api("characters", video=1),
            ann.api(mode="disputes"),
            ann.request("/faces/1")[0],
        } == {403}

        assert ann.api(arriving=True) == {"waiting": True, "undo": None}
        task = ann.api()["task"]
        assert ann.api(arriving=True)["task"] == task
        assert {ann.request(film + part)[0] for part in ("", "/marks", "/thumbnails", "/subtitles")} == {404}
        (tmp_path / "clip.mp4").write_bytes(ann.request(f"/{task['video']['url']}")[1])
        assert [number_on(frame.image) for frame in Video(tmp_path / "clip.mp4").frames_at([0, 1.5])] == [8, 11]
        assert (ann.pass_step(task)["task"]["step"], ann.request(film)[0]) == (2, 200)

        reelproof("users", "revoke", "ann")
        assert (ann.api(), ann.form("/login", name="ann", password=PASSWORD)) == (401, 303)
        cookie = ann.cookie
        assert (ann.form("/logout"), nobody.request(film, Cookie=cookie)[0]) == (303, 401)
        tries = [
            nobody.form("/login", name="Ann", password=guess) for guess in ["wrong"] * FAILURES_A_NAME + [PASSWORD]
        ]
        assert tries == [401] * FAILURES_A_NAME + [429]
    assert reelproof_json("users", "list") == [{"name": "Ann", "role": "annotator", "disabled": False}]


def test_through_a_proxy_only_an_invite_gets_in_before_there_is_an_account(port, tmp_path):
    workspace, proxied = team(tmp_path, 1), {"Host": "review.example.org", "X_Forwarded_For": "127.0.0.1"}
    with serving(port):
        client, link = Client(port), f"/invite/{people.invite(workspace, people.Role.CURATOR)}"
        assert {client.request(path, **proxied)[0] for path in ("/", "/login", f"{link}/../../")} == {403}
        assert client.request(f"/invite/{'x' * 43}", **proxied)[0] == 410
        form = urlencode({"name": "Cat", "password": PASSWORD})
        assert client.request(link, form, **proxied)[0] == 303
        assert client.request("/", **proxied)[0] == 200


def test_another_address_needs_logins_from_the_start(port, tmp_path):
    team(tmp_path, 1)
    with serving(port, "--host", "0.0.0.0") as server:
        link = [server.stderr.readline() for _ in range(2)][1].split()[-1]
        client = Client(port)
        assert client.api() == 401
        assert client.form(link[link.index("/invite") :], name="Cat", password=PASSWORD) == 303
        assert client.api("scenes", video=1)["scenes"] == []


def test_twenty_annotators_who_each_send_twice_lose_and_double_nothing(port, tmp_path):
    workspace = team(tmp_path, 10, 3, reviews=2)

    def annotate(client):
        sent, screen = 0, client.api()
        while task := screen["task"]:
            assert not client.pass_step(task)["refused"]
            screen, sent = client.pass_step(task), sent + 1
            assert screen["notice"] == "That step was already saved."
        return sent

    with serving(port), ThreadPoolExecutor(20) as pool:
        sent = sum(pool.map(annotate, [joined(workspace, port, f"Annotator {number}") for number in range(20)]))
    with workspace.read() as session:
        counts = Counter(session.execute(select(VerdictRow.case_id, VerdictRow.step)).all())
    assert (sent, set(counts.values()), funnel(workspace).accepted) == (180, {2}, 30)
