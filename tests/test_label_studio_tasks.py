import json
import socket
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation_app.label_studio.annotations import said_in
from curation_app.label_studio.excerpt import Excerpt
from curation_app.label_studio.forms import ALONE, CLIP
from curation_app.label_studio.tasks import answer_task, evidence_task, impression_task
from curation_app.review.rule import Accept, Answer, Impression, Reject
from curation_app.review.verdicts import Refused
from inference.cases import Case
from inference.subtitles.cues import Cue
from tests.conftest import case_record, reelproof

SUFFICES = "The evidence suffices"


def case(**fields):
    return Case.model_validate(case_record(**fields))


def scene(**fields):
    return case(
        **{"kind": "glvc", "shortcut": None, "window": [600, 900], "evidence": [[612, 612], [640, 655]]} | fields
    )


def chose(**choices):
    return [
        {"from_name": name, "to_name": "question", "type": "choices", "value": {"choices": [value]}}
        for name, value in choices.items()
    ]


def marked(start, end):
    value = {"start": start, "end": end, "labels": ["Evidence"]}
    return {"from_name": "spans", "to_name": "timeline", "type": "labels", "value": value}


def wrote(name, text):
    return {"from_name": name, "to_name": "question", "type": "textarea", "value": {"text": [text]}}


def spans_in(first, last):
    times = st.floats(first, last)
    return st.lists(st.tuples(times, times).map(sorted).map(tuple), min_size=1, max_size=5, unique=True)


def test_step_1_is_the_same_whatever_the_key_the_evidence_and_the_clips_place():
    one = impression_task(case(), 60)
    other = case(answer=1, evidence=[[30, 31]], shortcut={"type": "visual", "distractor": 3, "clip": [40, 42]})
    assert one.body("t", "v") == impression_task(other, 60).body("t", "v")
    assert (one.form, one.excerpt) == (CLIP, Excerpt(4, 6))
    alone = impression_task(case(shortcut={"type": "linguistic", "distractor": 0}), 60)
    assert (alone.form, alone.excerpt) == (ALONE, None)


def test_step_2_hides_the_evidence_among_other_spans_and_has_no_key_or_reason():
    task = answer_task(scene(reason="Because Ada left."), 2000, [Cue(10, 12, "Early"), Cue(700, 702, "Here")])
    spans = [(each["value"]["start"], each["value"]["end"]) for each in task.regions]
    assert len(spans) > 2 and spans == sorted(spans) and (40, 55) not in spans
    assert any(start <= 40 and end >= 55 for start, end in spans)
    assert set(task.data) == {"question", "options", "lines"} and "Ada" not in json.dumps(task.body("t", "v"))
    assert [(line["text"], line["start"]) for line in task.data["lines"] if line["author"] == "Subtitle"] == [
        ("Here", 100)
    ]


def test_step_3_names_who_is_on_screen_during_the_evidence():
    faces = [{"name": "Ada", "start": 641, "end": 650}, {"name": "Bo", "start": 800, "end": 810}]
    data = evidence_task(scene(reason="She left."), 2000, [], ["two options are the same"], faces).data
    assert (data["key"], data["reason"]) == ("Key: C. It hails", "She left.")
    assert "Ada at 0:41" in data["notes"] and "Bo" not in data["notes"] and "two options" in data["notes"]


@given(spans_in(600.25, 900.5))
def test_proposed_spans_that_nobody_moves_come_back_exactly(evidence):
    one = scene(window=[600.25, 900.5], evidence=evidence)
    regions = evidence_task(one, 2000, [], [], []).regions
    assert all(0 <= each["value"]["start"] <= each["value"]["end"] - 0.99 <= 300 for each in regions)
    assert said_in([*regions, *chose(accept=SUFFICES)], 3, one, 2000) == Accept(evidence=sorted(evidence))


@given(st.floats(0, 7000), st.floats(0, 100), st.floats(1.5, 100))
def test_a_new_span_in_a_scene_comes_back_on_the_films_clock(opens, start, length):
    one = scene(window=[opens, opens + 200], evidence=None)
    [span] = said_in([marked(start, start + length), *chose(accept=SUFFICES)], 3, one, 7200).evidence
    assert span == pytest.approx((opens + start, opens + start + length), abs=0.001)


@pytest.mark.parametrize(
    ("step", "result", "said"),
    [
        (1, chose(first="B", second="A", decides="No"), Impression(decides=False, plausible=[1, 0])),
        (1, chose(first="B", second="B", decides="Yes"), Impression(decides=True, plausible=[1])),
        (2, chose(answer="D", only="No"), Answer(answer=3, only=False)),
        (2, chose(answer="none", only="Yes"), Answer(answer=None, only=True)),
        (
            2,
            [*chose(answer="A", reject="Another reason"), wrote("note", "Odd")],
            Reject(reason="Another reason", note="Odd"),
        ),
        (
            3,
            [*chose(accept=SUFFICES), marked(1, 10.3), wrote("reason", " So. ")],
            Accept(evidence=[(1, 10)], reason="So."),
        ),
    ],
)
def test_what_an_annotation_says(step, result, said):
    assert said_in(result, step, case(), 10) == said


@pytest.mark.parametrize(
    ("step", "result", "why"),
    [
        (1, chose(first="A"), "no choice for 'decides'"),
        (2, chose(answer="E", only="Yes"), "'E' is not a choice"),
        (2, chose(answer="A", only="Yes") + chose(answer="B"), "more than one"),
        (2, chose(answer="A", only="Yes", accept=SUFFICES), "no control 'accept'"),
        (3, chose(accept=SUFFICES), "no evidence"),
        (3, [*chose(accept=SUFFICES), marked(5, 50)], "outside the video"),
        (3, [*chose(accept=SUFFICES), marked(5, 4)], "a later end"),
        (3, [*chose(accept=SUFFICES), marked(1, 2), wrote("reason", "x" * 5000)], "reason"),
    ],
)
def test_an_invalid_annotation_is_refused_with_the_reason(step, result, why):
    with pytest.raises(Refused, match=why):
        said_in(result, step, case(), 10)


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["A", "Yes", SUFFICES, ""]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["choices", "text", "start", "end"]), inner)
    ),
    max_leaves=5,
)
ITEMS = st.fixed_dictionaries(
    {"from_name": st.sampled_from(["spans", "reason", "reject", "note"]) | JUNK, "value": JUNK}
)


@given(st.lists(ITEMS | JUNK, max_size=3))
def test_no_annotation_breaks_a_sync(junk):
    try:
        said = said_in([*chose(accept=SUFFICES), marked(1, 2), *junk], 3, case(), 10)
    except Refused:
        return
    assert (1, 2) in said.evidence


def test_the_server_can_call_nobody():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = (
            "import socket, sys; from curation_app.label_studio.server_main import refuse_lookups;"
            f"sys.addaudithook(refuse_lookups); socket.create_connection({listener.getsockname()})"
        )
        assert "no outbound call" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


def test_mistakes_name_their_fix(workspace, monkeypatch):
    monkeypatch.delenv("LABEL_STUDIO_API_KEY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        for arguments, words in [
            (["serve", "--port", taken.getsockname()[1]], "is in use"),
            (["serve", "--host", "0.0.0.0"], "loopback only"),
            (["sync"], "label-studio serve"),
            (["sync", "--url", url], "LABEL_STUDIO_API_KEY"),
            (["sync", "--url", url.removeprefix("http://"), "--token", "t"], "must look like"),
            (["sync", "--url", url, "--token", "t"], "Check the address"),
        ]:
            assert words in reelproof("label-studio", *arguments, ok=False).stderr
