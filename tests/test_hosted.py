"""Both real SDKs, against a loopback server that injects faults."""

import os
import time
from dataclasses import replace
from itertools import pairwise

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation_app.funnel import funnel
from curation_app.ledger import Ledger, VideoBooks
from curation_app.library import add_video
from curation_app.ports import free_port
from curation_app.workspace import Workspace
from inference.errors import AwaitingBatch, ModelError, ReelproofError
from inference.models.chat import Clip, Request
from inference.models.hosted.chat import NO_REPLY, HostedChat
from inference.models.hosted.prices import Price, Usage
from inference.models.hosted.provider import CUT_OFF, EMPTY, RETRIES, Hosting
from inference.models.hosted.service import Service
from inference.models.structured import Failed, ask
from inference.video.reader import Video
from pipelines.mining.llm import forms
from tests import services
from tests.films import number_on, write_numbered
from tests.services import KEY, Fault

PRICE = Price(input=1000, output=2000)
QUESTIONS = [Request(f"Question {number}?") for number in range(12)]


@pytest.fixture(params=["openai", "gemini"])
def wire(request):
    return request.param


@pytest.fixture
def connect(server, workspace, film):
    """Each call is a new run on the same workspace."""
    video_id, services = add_video(workspace, film).video_id, []

    def connect(wire, model="plain", budget=None, batch=False, store=workspace, **hosting):
        name = f"{wire}:{model}"
        services.append(
            Service(name, Hosting(**{"url": server.url + "/v1" * (wire == "openai"), "price": PRICE} | hosting))
        )
        return HostedChat(
            services[-1], VideoBooks(Ledger(store, {name: services[-1].price}, budget), video_id), batch=batch
        )

    connect.services = services
    yield connect
    for service in services:
        service.close(keep_uploads=False)


def billed(server):
    return sum(PRICE.of(Usage(*usage)) for usage in server.billed)


def first(times, fault, where=lambda call: True):
    left = iter([fault] * times)
    return lambda call: next(left, None) if where(call) else None


def test_calls_run_at_once_and_are_never_paid_twice(connect, server, wire, workspace):
    server.latency = 0.3
    replies = connect(wire, concurrency=4).reply([*QUESTIONS, QUESTIONS[0]], 10)
    assert [reply.text for reply in replies] == ["A"] * 13
    assert connect(wire).reply(QUESTIONS, 10) == replies[:12]
    assert (len(server.calls), server.most_flying) == (12, 4)
    cost = funnel(workspace).cost
    assert (cost.calls, cost.dollars, cost.unconfirmed_calls) == (12, pytest.approx(billed(server)), 0)


def test_the_rate_limit_spaces_calls(connect, server, wire):
    began = time.monotonic()
    connect(wire, requests_per_minute=600).reply(QUESTIONS[:6], 10)
    assert all(call.at >= began + 0.1 * place for place, call in enumerate(server.calls))


@pytest.mark.parametrize("how", ["header", "body"])
def test_a_wait_that_the_service_asks_for_is_kept(connect, server, wire, how):
    in_body = how == "body" and wire == "gemini"
    asked = {"error": {"details": [{"retryDelay": "1.5s"}]}} if in_body else {"headers": {"Retry-After": "1.5"}}
    server.fault = first(1, Fault(429, **asked))
    assert connect(wire).reply(QUESTIONS[:1], 10)[0].text == "A"
    assert [later.at - earlier.at >= 1.5 for earlier, later in pairwise(server.calls)] == [True]


def test_a_500_and_a_time_out_are_retried_and_the_time_out_may_have_cost(connect, server, wire, workspace):
    faults = iter([Fault(500), Fault(delay=2)])
    server.fault = lambda call: next(faults, None)
    assert connect(wire, timeout=1).reply(QUESTIONS[:1], 10)[0].text == "A"
    assert (len(server.calls), funnel(workspace).cost.calls, funnel(workspace).cost.unconfirmed_calls) == (3, 2, 1)


def test_a_call_that_keeps_failing_fails_alone_and_is_asked_in_the_next_run(connect, server, wire):
    server.fault = lambda call: Fault(500, headers={"Retry-After": "0.01"}) if "3" in call.text else None
    chat = connect(wire)
    for _ in range(2):
        assert [reply.failure for reply in chat.reply(QUESTIONS[:5], 10)] == [None, None, None, NO_REPLY, None]
    assert (len(server.calls), len(chat.unanswered)) == (4 + 1 + RETRIES, 1)
    server.fault = lambda call: None
    assert not any(reply.failure for reply in connect(wire).reply(QUESTIONS[:5], 10))
    assert (len(server.answered), server.repeats()) == (5, 0)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fault(ends="refusal"), "refused|withheld"),
        (Fault(ends="filter"), "safety filter"),
        (Fault(ends="length"), CUT_OFF),
        (Fault(text=""), EMPTY),
        (Fault(text="Sure! Here it is."), "not JSON"),
        (Fault(text='{"filler": "perhaps"}'), "did not follow the schema"),
    ],
)
def test_one_bad_reply_fails_one_item_and_is_not_bought_again(connect, server, wire, fault, cause):
    server.fault = lambda call: fault if "Question 1?" in call.text else None
    for _ in range(2):
        good, bad = ask(connect(wire), forms.EventDescription, QUESTIONS[:2], 50)
        assert (type(good), type(bad)) == (forms.EventDescription, Failed)
        assert any(part in bad.cause for part in cause.split("|"))
    assert len(server.calls) == 2 + (fault.ends == "length")


def test_a_cut_off_reply_is_asked_for_with_more_room(connect, server, wire):
    server.fault = lambda call: Fault(ends="length") if call.room < 1000 else None
    assert isinstance(ask(connect(wire), forms.EventDescription, QUESTIONS[:1], 50)[0], forms.EventDescription)


def test_json_is_found_after_thinking_and_inside_a_fence(connect, server):
    server.fault = lambda call: Fault(
        text='<think>{"a"}</think>```json\n{"filler": false, "description": "A {cat}."}\n```'
    )
    assert ask(connect("openai"), forms.EventDescription, QUESTIONS[:1], 50)[0].description == "A {cat}."


def test_a_reply_in_parts_is_read_and_a_server_may_move(connect, server, monkeypatch):
    whole = services.openai_reply
    monkeypatch.setattr(services, "openai_reply", lambda text, *rest: whole([{"type": "text", "text": text}], *rest))
    for url in (f"{server.url}/v1", f"{server.url}/v1/"):
        assert connect("openai", url=url).reply(QUESTIONS[:1], 10)[0].text == "A"
    assert len(server.calls) == 1


def test_a_bad_key_stops_at_once_and_is_not_repeated(connect, wire, monkeypatch, workspace):
    monkeypatch.setenv(f"{wire.upper()}_API_KEY", "my-own-secret")
    with pytest.raises(ModelError, match="API key was refused") as raised:
        connect(wire).reply(QUESTIONS, 10)
    assert "my-own-secret" not in str(raised.value)
    connect.services[0].close(keep_uploads=False)
    assert funnel(workspace).cost.calls == 0


@pytest.mark.parametrize("wait", [None, 3600])
def test_a_spent_quota_stops_at_once(connect, server, wire, wait):
    error = (
        {"type": "insufficient_quota"}
        if wire == "openai"
        else {"details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}
    )
    server.fault = lambda call: Fault(429, headers={"Retry-After": wait}) if wait else Fault(429, error)
    with pytest.raises(ModelError, match="60 minutes" if wait else "quota is spent"):
        connect(wire, concurrency=1).reply(QUESTIONS, 10)
    assert len(server.calls) == 1


def test_a_model_that_refuses_every_call_stops_the_run(connect, server, wire):
    server.fault = lambda call: Fault(400, {"message": "This model takes no images."})
    with pytest.raises(ModelError, match="takes no images"):
        connect(wire, concurrency=1).reply(QUESTIONS, 10)


def test_a_server_that_is_down_is_named(connect):
    with pytest.raises(ModelError, match="cannot be reached"):
        connect("openai", url=f"http://127.0.0.1:{free_port('127.0.0.1', 0)}/v1").reply(QUESTIONS[:1], 10)


def test_a_missing_key_is_named(monkeypatch, wire):
    for variable in ("OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(ModelError, match=f"{wire.upper()}_API_KEY"):
        Service(f"{wire}:plain", Hosting())


@settings(max_examples=8)
@given(st.floats(0.1, 6), st.integers(1, 16))
def test_the_budget_holds_with_concurrent_calls_and_across_runs(
    connect, server, film, tmp_path_factory, budget, concurrency
):
    store = Workspace(tmp_path_factory.mktemp("budget"), create=True)
    add_video(store, film)
    server.billed.clear()
    server.latency, server.fault = 0.02, lambda call: Fault(text="word " * 39)
    for _ in range(2):
        with pytest.raises(ModelError, match="budget"):
            connect("openai", budget=budget, store=store, concurrency=concurrency).reply(
                [Request(f"{n}?") for n in range(99)], 50
            )
        connect.services[-1].close(keep_uploads=False)
    assert budget - 0.16 <= billed(server) <= budget


def test_an_unknown_price_is_not_zero(connect, server, workspace):
    connect("openai", price=None).reply(QUESTIONS[:2], 10)
    assert (funnel(workspace).cost.dollars, funnel(workspace).cost.unpriced_models) == (None, ["openai:plain"])
    with pytest.raises(ReelproofError, match="needs the price of openai:plain"):
        connect("openai", "other", budget=5)
    connect("openai", budget=5)
    assert funnel(workspace).cost.dollars == pytest.approx(billed(server))


def test_reasoning_models_get_their_own_parameters(connect, server):
    for wire, model in [
        ("openai", "gpt-4o"),
        ("openai", "gpt-5"),
        ("gemini", "gemini-2.5-flash"),
        ("gemini", "gemini-3-pro"),
    ]:
        connect(wire, model, reasoning_effort=None if model == "gpt-4o" else "low").reply(QUESTIONS[:1], 10)
    plain, reasoning, budgeted, levelled = (call.body for call in server.calls)
    assert (plain["temperature"], plain["max_tokens"]) == (0, 10)
    assert set(reasoning) == {"model", "messages", "max_completion_tokens", "reasoning_effort"}
    assert [list(each["generationConfig"]["thinkingConfig"].values()) for each in (budgeted, levelled)] == [
        [1024],
        ["LOW"],
    ]
    assert all(call.room > 1000 for call in server.calls[1:])


@pytest.mark.parametrize(
    "form", [forms.EventDescription, forms.Summary, forms.Questions, forms.Rewrite, forms.Judgement]
)
def test_every_form_is_a_strict_schema(form):
    schema = form.model_json_schema()
    for each in [schema, *schema.get("$defs", {}).values()]:
        assert (each["additionalProperties"], set(each["required"])) == (False, set(each["properties"]))


def test_a_batch_costs_half_and_outlives_its_run(connect, server, wire, workspace):
    server.fault = lambda call: Fault(400) if "3" in call.text else None
    chat = connect(wire, batch=True)
    with pytest.raises(AwaitingBatch):
        chat.reply(QUESTIONS[:5], 10)
    chat.submit_batches()
    assert funnel(workspace).cost.waiting_batches == {f"{wire}:plain": 1}
    later = connect(wire)
    assert [later.collect_batches(), later.collect_batches()] == [False, True]
    assert [reply.failure for reply in later.reply(QUESTIONS[:5], 10)] == [None, None, None, NO_REPLY, None]
    assert (len(server.calls), funnel(workspace).cost.dollars) == (5, pytest.approx(billed(server) / 2))


def test_a_batch_holds_only_what_the_budget_allows(connect, server, wire):
    chat = connect(wire, batch=True, budget=0.1)
    with pytest.raises(AwaitingBatch):
        chat.reply(QUESTIONS, 10)
    chat.submit_batches()
    assert len(server.calls) == 2


def test_a_clip_is_uploaded_once_with_its_sound_renewed_when_old_and_deleted(connect, server, tmp_path):
    source = write_numbered(tmp_path / "late.mkv", [number / 24 for number in range(400)], start=30, tone_at=11)
    requests = [replace(each, clips=[Clip(Video(source), "abc", (10.01, 12.0))]) for each in QUESTIONS]
    assert not any(
        reply.failure
        for reply in connect("gemini").reply(requests[:3], 10) + connect("gemini").reply(requests[3:6], 10)
    )
    [uploaded] = server.uploads
    (tmp_path / "clip.mp4").write_bytes(uploaded)
    assert [number_on(frame.image) for frame in Video(tmp_path / "clip.mp4").frames_at([0, 1.98])] == [240, 287]
    with av.open(tmp_path / "clip.mp4") as clip:
        loud = next(frame.time for frame in clip.decode(audio=0) if abs(frame.to_ndarray()).max() > 0.1)
    assert loud == pytest.approx(1, abs=0.06)

    next(iter(server.files.values()))["expirationTime"] = "2020-01-01T00:00:00Z"
    assert connect("gemini").reply(requests[6:7], 10)[0].text == "A"
    connect.services[-1].close(keep_uploads=False)
    assert (len(server.uploads), server.files) == (2, {})


def test_the_key_is_sent_but_not_stored(connect, wire, workspace):
    connect(wire).reply(QUESTIONS[:1], 10)
    assert not any(KEY.encode() in path.read_bytes() for path in workspace.folder.rglob("*") if path.is_file())


@pytest.mark.live
@pytest.mark.parametrize("name", os.environ.get("REELPROOF_LIVE_MODELS", "").split() or [None])
def test_a_live_service_describes_frames_and_a_clip(name, workspace, film):
    if name is None:
        pytest.skip("REELPROOF_LIVE_MODELS names no paid model to call")
    service, video = Service(name, Hosting()), Video(film)
    chat = HostedChat(
        service, VideoBooks(Ledger(workspace, {name: service.price}, None), add_video(workspace, film).video_id)
    )
    clips = [Clip(video, "live-test", (0.0, 3.0))] * chat.takes_clips
    try:
        [said] = ask(chat, forms.EventDescription, [Request("Describe this.", video.sample(2), 10, clips=clips)], 300)
    finally:
        service.close(keep_uploads=False)
    assert isinstance(said, forms.EventDescription), said
    assert funnel(workspace).cost.input_tokens > 0
