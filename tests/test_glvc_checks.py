import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.cases import Case
from inference.clue_overlap import temporal_iou
from inference.replies import stated_reason
from inference.spans import read_spans, write_spans
from inference.subtitles.cues import Cue
from pipelines.mining.glvc.by_llm import BUNCHED, CLUE_COUNT, OUTSIDE_SCENE, TOO_WIDE, clue_faults
from pipelines.mining.glvc.names import spoken_name, unspoken_names
from pipelines.probing import Probes

CUES = [
    Cue(10, 12, "Where were you, Thom?"),
    Cue(14, 15, "[Celia sighs] We will see."),
    Cue(300, 302, "Ask Barley, then."),
]
SPANS = st.lists(
    st.tuples(st.integers(0, 99), st.integers(0, 30)).map(lambda each: (each[0] / 4, sum(each) / 4)), min_size=1
)


@pytest.mark.parametrize(
    ("question", "option", "names"),
    [
        ("Why does Thom leave?", "He will be late", []),
        ("Why does the woman in blue leave?", "Celia is angry", ["Celia"]),
        ("Why does Person 2 leave?", "Barley told him to", ["Barley", "Person 2"]),
        ("Why does Andy leave?", "Will asked him to", ["Andy"]),
        ("Who says “Tell Andy the truth”?", "The man", []),
    ],
)
def test_only_names_spoken_in_the_window_may_be_used(question, option, names):
    case = Case(id="c", kind="glvc", video="v", window=(0, 200), question=question, options=[option, "No"])
    assert unspoken_names(case, CUES, ["Celia Stone", "Dr Thom Hale"]) == names


def test_a_name_is_used_as_far_as_it_is_spoken_and_is_one_person_s():
    assert [spoken_name(name, CUES) for name in ("thom_hale", "Will Stone", "Celia")] == ["Thom", None, None]
    assert spoken_name("Thom Hale", CUES, ["Thom Hale", "Thom Reed"]) is None


@pytest.mark.parametrize(
    ("clues", "faults"),
    [
        ([(12, 12), (200, 300.5)], []),
        ([(12, 14), (12, 14)], [CLUE_COUNT]),
        ([(12, 14), (640, 650)], [OUTSIDE_SCENE]),
        ([(12, 14), (90, 80)], [OUTSIDE_SCENE]),
        ([(12, 14), (20, 25)], [BUNCHED]),
        ([(0, 100), (200, 300)], [TOO_WIDE]),
    ],
)
def test_a_model_s_times_are_checked_against_the_scene(clues, faults):
    assert clue_faults(clues, 300) == faults


def test_one_clue_suffices_only_if_the_model_does_not_just_name_what_it_is_shown():
    scores = {"question": [0.5, 0.5], "clues": [[0.5, 0.5], [0.9, 0.1]]}
    assert Probes(**scores, foil=[0.5, 0.5]).leaks(0) == ["a model answered it from one clue alone"]
    assert Probes(**scores, foil=[0.1, 0.9]).leaks(0) == []


def test_plain_iou_of_the_worked_example():
    assert temporal_iou([(14, 14), (43, 62), (300, 300)], [(12, 12), (40, 55), (200, 210)]) == 12 / 32
    assert (temporal_iou([], [(1, 1)]), temporal_iou([(1, 1)], [(1, 1)])) == (0, 1)


@given(SPANS, SPANS)
def test_plain_iou_is_a_symmetric_share(a, b):
    assert 0 <= temporal_iou(a, b) == pytest.approx(temporal_iou(b, a))
    assert temporal_iou(a, b) <= temporal_iou(a, a + a) == 1


@given(SPANS)
def test_spans_read_back_as_written(spans):
    assert read_spans(write_spans(spans)) == spans


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: B\nReason: He hid it.\nTime Clues: ['12s']",
        "**Reasoning:** He hid\nit.\n**Answer:** B",
        '<think>Reason: no.</think>{"answer": "B", "reason": "He hid it.", "time_clues": [12]}',
    ],
)
def test_the_reason_is_read_from_a_reply(reply):
    assert (stated_reason(reply), stated_reason("B, for no reason at all")) == ("He hid it.", "")
