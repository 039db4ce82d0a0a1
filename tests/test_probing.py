import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.cases import Case
from pipelines.probing import Probes, queue_rank, tally, with_found_shortcut
from tests.conftest import case_record

EVEN = [0.25] * 4
CASE = Case(**case_record())


def favouring(option, by=0.4):
    return [0.25 + by * (0.75 if at == option else -0.25) for at in range(4)]


@pytest.mark.parametrize(
    ("question", "salient", "shortcut"),
    [
        (EVEN, favouring(3), ("visual", 3)),
        (favouring(1), EVEN, ("linguistic", 1)),
        (favouring(1), favouring(1), ("linguistic", 1)),
        (favouring(1), favouring(0), ("visual", 0)),
        (favouring(1, by=0.05), favouring(0, by=0.05), None),
        (favouring(2), favouring(2, by=0.8), None),
    ],
)
def test_a_shortcut_needs_a_wrong_option_ahead_by_the_margin(question, salient, shortcut):
    case = with_found_shortcut(CASE, Probes(question=question, salient=salient, clip=(4, 6)))
    assert (case.shortcut and (case.shortcut.type, case.shortcut.distractor)) == shortcut
    assert (case.kind, case.answer, case.options) == ("smme" if shortcut else "qa", CASE.answer, CASE.options)


def test_a_finding_is_counted_beside_its_control():
    probes = Probes(question=favouring(1), salient=favouring(0), unrelated=EVEN, evidence=favouring(2))
    counts = {name: (each["found"], each["by_chance"]) for name, each in tally([(probes, 2)]).items()}
    assert counts == {
        "linguistic shortcut": (1, 0.75),
        "visual shortcut": (1, 0),
        "question leaks": (0, 0.25),
        "evidence suffices": (1, 0.25),
    }


SCORES = st.lists(st.floats(0, 1), min_size=4, max_size=4)


@given(SCORES, SCORES, SCORES, SCORES)
def test_a_case_with_no_shortcut_is_last_in_the_queue(a, b, c, d):
    plain = Case(**case_record(kind="qa", shortcut=None))
    assert queue_rank(CASE, Probes(question=a, evidence=b)) < queue_rank(plain, Probes(question=c, evidence=d))
