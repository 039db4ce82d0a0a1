from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.cases import Case
from inference.evaluation.metrics import mark
from inference.evaluation.paired import difference, holm, paired
from inference.evaluation.predictions import Prediction
from tests.conftest import case_record

CHANGES = st.lists(st.tuples(st.integers(-1, 1), st.integers(0, 11).map(str)), min_size=1, max_size=60)


def simulated(random, gain=0.0, videos=30, each=10):
    """Two runs that each find some videos easier than others, and not the same ones."""
    first, second = (random.random((videos, each)) < random.beta(2, 2, (videos, 1)) * 0.7 + more for more in (0, gain))
    return (second.astype(int) - first).ravel().tolist(), [str(at // each) for at in range(videos * each)]


def test_cases_are_paired_by_id_and_shortcut_error_is_over_smme_cases():
    records = [case_record(name) for name in "abc"] + [case_record("q", kind="qa"), case_record("held", answer=None)]

    def marked(letters):
        replies = {each["id"]: Prediction(id=each["id"], reply=it) for each, it in zip(records, letters, strict=True)}
        return mark([Case(**record) for record in records], replies)

    found = paired(marked("AACAA"), marked("CBBCC")[::-1])
    accuracy, error = found.accuracy, found.shortcut_error
    assert (accuracy.cases, accuracy.gained, accuracy.lost, accuracy.difference, accuracy.by) == (4, 2, 1, 0.25, "case")
    assert (error.cases, error.gained, error.lost, error.difference) == (3, 0, 2, -2 / 3)
    assert paired(marked("AAAAA")[3:], marked("CCCCC")[3:]).shortcut_error is None
    with pytest.raises(ValueError, match="same cases"):
        paired(marked("AAAAA"), marked("AAAAA")[1:])


@given(st.lists(st.lists(st.integers(-1, 1), min_size=1, max_size=6), min_size=10, max_size=11))
def test_the_p_value_is_that_of_trying_every_swap_of_videos(videos):
    net = np.array([sum(video) for video in videos])
    swapped = np.array(list(product((-1, 1), repeat=len(net)))) @ net
    found = difference([it for video in videos for it in video], [str(at) for at, v in enumerate(videos) for _ in v])
    assert (found.by, found.p_value) == ("video", pytest.approx(np.mean(abs(swapped) >= abs(net.sum()))))


def test_on_few_videos_the_test_is_mcnemar_s():
    assert difference([1] * 9 + [-1] + [0] * 20, ["film"] * 30).p_value == pytest.approx(2 * 11 / 1024)


@given(CHANGES)
def test_exchanging_the_runs_mirrors_the_result_and_the_interval_holds_it(cases):
    changes, videos = zip(*cases, strict=True)
    one, other = difference(changes, videos), difference([-change for change in changes], videos)
    assert (one.difference, one.gained, one.p_value) == (-other.difference, other.lost, pytest.approx(other.p_value))
    assert -1 <= one.interval[0] <= one.difference + 1e-9
    assert one.difference - 1e-9 <= one.interval[1] <= 1
    assert one.interval[0] < one.interval[1]


def test_with_no_true_difference_one_in_twenty_is_found_though_cases_cluster():
    random = np.random.default_rng(0)
    trials = [simulated(random) for _ in range(300)]
    by_video = [difference(changes, videos) for changes, videos in trials]
    assert 0.02 <= np.mean([each.p_value < 0.05 for each in by_video]) <= 0.075
    assert 0.9 <= np.mean([each.interval[0] <= 0 <= each.interval[1] for each in by_video]) <= 0.98
    assert np.mean([difference(changes, ["one"] * 300).p_value < 0.05 for changes, _ in trials]) > 0.1


def test_a_true_gain_is_found():
    random = np.random.default_rng(0)
    found = [difference(*simulated(random, gain=0.25)) for _ in range(30)]
    assert np.mean([each.p_value < 0.05 and each.interval[0] < 0.25 < each.interval[1] for each in found]) > 0.8


def test_a_large_set_keeps_its_precision():
    changes = [1] * 30_240 + [-1] * 29_760 + [0] * 60_000
    assert difference(changes, list(map(str, range(120_000)))).p_value == pytest.approx(0.0505, abs=0.0002)


def test_holm_s_correction():
    assert holm([0.04, 0.01, 0.03, 0.6, 0.7]) == pytest.approx([0.12, 0.05, 0.12, 1, 1])
