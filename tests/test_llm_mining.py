"""The LLM miner from the command line, on scripted services and on a real server."""

import json
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from urllib.request import urlopen

import pytest
from sqlalchemy import select

from curation_app.funnel import funnel
from curation_app.ledger import Ledger, VideoBooks
from curation_app.ports import free_port
from curation_app.review.queue import next_screen
from curation_app.store.tables import CaseRow, ReplyRow
from curation_app.workspace import Workspace
from inference.models.chat import Request, load_chat_model
from inference.models.hosted.chat import HostedChat
from inference.models.hosted.provider import Hosting
from inference.models.hosted.service import Service
from inference.spans import overlaps
from inference.video.reader import Video
from inference.views import View, option_scores
from pipelines.mining.llm.checks import BLIND, DUPLICATE, UNSUPPORTED
from pipelines.mining.llm.notes import Note
from pipelines.mining.llm.repair import UNKNOWN_EVENT
from pipelines.mining.llm.windows import windows_of
from pipelines.mining.llm.wording import FAMILIES, Wording
from tests.conftest import REELPROOF, read_lines, reelproof, reelproof_json
from tests.reviewers import say
from tests.services import KEY, Fault, scripted

pytestmark = pytest.mark.weights

SMALL_MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


@pytest.fixture
def workspace(curated, tmp_path):
    """The sample story, already ingested, and mined by the timeline miner."""
    return Workspace(shutil.copytree(curated / "workspace", tmp_path / "workspace"))


def using(server, wire="openai"):
    model = "openai:gpt-4.1" if wire == "openai" else "gemini:gemini-2.5-flash"
    return ["mine", "--llm", model, "--llm-url", server.url + "/v1" * (wire == "openai")]


def mined(workspace):
    with workspace.read() as session:
        rows = [row for row in session.scalars(select(CaseRow)) if row.record["provenance"]["miner"] == "llm"]
        return [(row.record, row.reason, [version.record for version in row.versions]) for row in rows]


@pytest.mark.parametrize("wire", ["openai", "gemini"])
def test_mining_gives_balanced_probed_cases_and_a_rerun_makes_no_call(workspace, server, wire, tmp_path):
    estimate = reelproof_json(*using(server, wire), "--dry-run")
    assert (server.calls, estimate["dollars"] > 0) == ([], True)
    done = reelproof(*using(server, wire), "--json", "--language", "English")
    status, calls = json.loads(done.stdout), len(server.calls)
    assert (status["cost"]["calls"], server.repeats(), server.files) == (calls, 0, {})
    assert status["findings"]["visual shortcut"]["cases"] == 16
    assert 0.7 < estimate["calls"] / calls < 1.4
    assert len(server.uploads) == (10 if wire == "gemini" else 0)
    assert any("Look at that." in call.text for call in server.calls if call.form == "EventDescription")

    reelproof(*using(server, wire))
    assert reelproof_json("mine")["candidates"] == status["candidates"]
    assert (len(server.calls), reelproof_json(*using(server, wire), "--dry-run")["calls"]) == (calls, 0)

    reelproof("export", "llm", "--draft", "--out", "llm")
    cases = read_lines(tmp_path / "llm" / "test.jsonl")
    assert Counter(case["tags"][0] for case in cases) == dict.fromkeys(FAMILIES, 4)
    assert Counter(case["answer"] for case in cases) == dict.fromkeys(range(4), 4)
    for case in cases:
        shortcut, options = case["shortcut"], case["options"]
        assert (options[case["answer"]][:5], options[shortcut["distractor"]]) == ("Right", "Lured away")
        assert shortcut["rationale"] == "It looks alike."
        assert not any(overlaps(shortcut["clip"], span) for span in case["evidence"])
    assert KEY not in done.stdout + done.stderr
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_faulty_questions_are_repaired_or_dropped_with_their_versions(workspace, server):
    def asked(question, events=(1, 9)):
        return {"evidence_events": events, "reason": "So.", "question": question, "answer": "Right enough"}

    written = [
        asked("Which obvious colour is grass?"),
        asked("Where did the hopeless sailor go?"),
        asked("Who baked the unproved cake?"),
        asked("Who rang the bell?", [1, 999]),
        asked("Why is the tower leaning?"),
        asked("Why is the tower leaning then?"),
    ]

    def fault(call):
        if call.form == "Questions":
            return (
                Fault(text=json.dumps({"questions": written})) if "Comparison" in call.text else Fault(ends="refusal")
            )
        if call.form == "Judgement" and ("hopeless" in call.text or "unproved" in call.text):
            return Fault(text=json.dumps(json.loads(scripted(call)) | {"proved_option": None}))
        if call.form == "Rewrite" and "hopeless" in call.text:
            return Fault(
                text=json.dumps(json.loads(scripted(call)) | written[1] | {"answer": f"Right {len(server.calls)}"})
            )
        return None

    server.fault = fault
    (workspace.folder / "settings.toml").write_text(
        '[questions]\nper_family = 6\n[models]\njudging = "openai:judge"\n'
        f'[hosted."openai:judge"]\nurl = "{server.url}/v1"\n'
    )
    status = reelproof_json(*using(server))
    outcomes = {
        versions[0]["question"]: (reason, len({json.dumps(each["options"]) for each in versions if "options" in each}))
        for _, reason, versions in mined(workspace)
    }
    reasons = [outcomes[each["question"]][0] for each in written]
    assert reasons == [None, f"not repaired: {UNSUPPORTED}", None, UNKNOWN_EVENT, None, DUPLICATE]
    assert outcomes[written[1]["question"]][1] == 6
    assert not any("obvious" in case["question"] or "unproved" in case["question"] for case, _, _ in mined(workspace))
    assert sum(BLIND in call.text for call in server.calls) == 1
    assert {call.body["model"] for call in server.calls if call.form == "Judgement"} == {"judge"}
    assert status["unusable_replies"] == {"the model refused": 3}


def test_a_model_that_writes_nothing_usable_fails_and_replaces_nothing(workspace, server):
    before = funnel(workspace).to_review
    server.fault = lambda call: Fault(text="Gladly!") if call.form == "Questions" else None
    assert "wrote no question, since the reply was not JSON" in reelproof(*using(server), ok=False).stderr
    assert funnel(workspace).to_review == before


def test_a_kill_a_budget_and_an_outage_lose_nothing_and_repeat_nothing(workspace, server, tmp_path):
    assert "budget of $0.02 allows no more" in reelproof(*using(server), "--budget", 0.02, ok=False).stderr
    assert 0 < funnel(workspace).cost.dollars <= 0.02

    server.latency = 0.2
    for how, calls in [(signal.SIGINT, 60), (signal.SIGKILL, 160)]:
        with subprocess.Popen([REELPROOF, *using(server)], stderr=subprocess.DEVNULL) as process:
            while len(server.calls) < calls:
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(how)
        if how == signal.SIGINT:
            assert funnel(workspace).cost.unconfirmed_calls == 0
    time.sleep(1)
    cut_short = funnel(workspace).cost.unconfirmed_calls

    server.latency, doomed = 0, []

    def outage(call):
        doomed.append(call.identity)
        return Fault(500, headers={"Retry-After": "0.01"}) if call.identity == doomed[0] else None

    server.fault = outage
    assert ["1 of its calls got no reply" in each["cause"] for each in reelproof_json(*using(server))["failures"]] == [
        False,
        True,
    ]
    server.fault, before = lambda call: None, len(server.calls)
    status = reelproof_json(*using(server))
    assert server.calls[before].identity == doomed[0]
    assert (status["to_review"], len(status["failures"])) == (16, 1)
    assert server.repeats() <= cut_short


@pytest.mark.parametrize("wire", ["openai", "gemini"])
def test_mining_in_batches(workspace, server, wire):
    status = reelproof_json(*using(server, wire), "--batch")
    assert (status["to_review"], status["cost"]["unconfirmed_calls"], server.repeats(), server.files) == (16, 0, 0, {})
    assert sum(len(batch["rows"]) for batch in server.batches.values()) == len(server.calls)
    assert len(server.batches) == 6


def test_reviews_feed_the_next_round_and_its_cost_per_case(workspace, server):
    reelproof(*using(server))
    first = next_screen(workspace, "ann")["task"]
    say(workspace, first, action="reject", reason="The wording is unclear", note="Too terse")
    while not funnel(workspace).accepted:
        task = next_screen(workspace, "ann")["task"]
        key = next(at for at, option in enumerate(task["options"]) if option.startswith("Right"))
        said = [
            {"action": "impression", "decides": False, "plausible": [0]},
            {"action": "answer", "answer": key, "only": True},
        ]
        say(workspace, task, **[*said, {"action": "accept", "evidence": task["spans"]}][task["step"] - 1])
    assert funnel(workspace).cost.per_accepted_case == funnel(workspace).cost.dollars
    assert "for each accepted case" in reelproof("status").stdout

    reelproof("prompts")
    assert reelproof_json(*using(server), "--dry-run")["calls"] == 0
    reelproof("prompts", "--learn")
    server.calls.clear()
    status = reelproof_json(*using(server))
    prompts = [call.text for call in server.calls if call.form == "Questions"]
    assert [
        all(text in prompt for text in (first["question"], "Too terse", task["question"])) for prompt in prompts
    ] == [True] * 4
    assert (status["accepted"], any(call.form == "EventDescription" for call in server.calls)) == (1, False)


def test_a_three_hour_timeline_fits_and_every_window_can_cite_its_whole_length(workspace, server):
    service = Service("openai:plain", Hosting(url=f"{server.url}/v1"))
    chat = HostedChat(service, VideoBooks(Ledger(workspace, {}, None), 1))
    notes = [Note(at, (14.0 * at, 14.0 * at + 14), "word " * 60) for at in range(770)]
    windows = windows_of(notes, chat, Wording.read())
    assert [note for window in windows for note in window.own] == notes
    assert all(min(window.citable) == 0 and max(window.citable) > 730 for window in windows)
    assert max(len(window.timeline) for window in windows) < 45_000


def test_any_local_chat_model_can_reply_and_choose():
    chat = load_chat_model("local:HuggingFaceTB/SmolLM2-135M-Instruct")
    assert "Paris" in chat.reply([Request("What is the capital of France?", system="Be brief.")], 16)[0].text
    [scores] = option_scores(chat, "Which is a fruit?", ["An apple", "A car"], [View()])
    assert (sum(scores), chat.frame_size) == (pytest.approx(1), 0)


@pytest.mark.long
def test_a_real_openai_compatible_server(workspace, curated):
    port = free_port("127.0.0.1", 0)
    serve = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        SMALL_MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with subprocess.Popen([*serve, "--dtype", "float32"], stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.5)
            service = Service(f"openai:{SMALL_MODEL}", Hosting(url=f"http://127.0.0.1:{port}/v1", concurrency=1))
            chat = HostedChat(service, VideoBooks(Ledger(workspace, {}, None), 1))
            frames = Video(curated / "videos" / "story.mp4").frames_at([20])
            seen, told = chat.reply([Request("What is this? Answer in one word.", frames), Request("Say hello.")], 30)
        finally:
            process.terminate()
    assert "car" in seen.text.lower()
    assert told.text
    cost = funnel(workspace).cost
    assert (cost.unconfirmed_calls, cost.input_tokens > 64, cost.dollars) == (0, True, None)
    with workspace.read() as session:
        assert [asdict(seen)] in session.scalars(select(ReplyRow.value)).all()
