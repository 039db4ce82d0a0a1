import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect

from inference.cases import Case
from inference.clear.steering import Steering
from inference.evaluation.failures import is_seen
from inference.evaluation.metrics import Benchmark, Group, mark, score
from inference.evaluation.paper_table import paper_row
from inference.evaluation.predictions import Prediction
from inference.evaluation.report import render_report, table_notes
from inference.evaluation.report.case_data import CaseData
from inference.evaluation.rotation import Rotated
from tests.browsing import chromium
from tests.conftest import case_record
from tests.runs import made_up_cases, made_up_predictions, made_up_run

MARKUP = "</script><script>alert(1)</script><!--<img src=x onerror=alert(2)>"
TENTHS = st.integers(0, 200).map(lambda each: each / 10)


@pytest.fixture(scope="module")
def window():
    with chromium() as opening:
        yield opening


@pytest.fixture
def opened(window, tmp_path):
    def open_report(cases, predictions, run=None, pictures=None, name="set", **more):
        scores = score(cases, predictions).model_copy(update=more)
        text = render_report(name, run or made_up_run(), scores, mark(cases, predictions), pictures or {})
        (tmp_path / "report.html").write_text(text, encoding="utf-8")
        page.goto("http://127.0.0.1/report.html")
        expect(page.locator("#count")).to_contain_text(f"of {len(cases):,} cases")
        return page

    page, asked = window(), []
    page.route("**/*", lambda route: (asked.append(route.request.url), route.fulfill(path=tmp_path / "report.html")))
    yield open_report
    assert set(asked) == {"http://127.0.0.1/report.html"}
    page.close()


def jpeg(colour):
    Image.new("RGB", (32, 18), colour).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def one_of_each_cause():
    """The evidence is at 1 to 2 and 8 to 9 s. C is the key and A the shortcut."""
    said = {
        "right": ("C", [1.5, 8.5]),
        "missed": ("A", [5]),
        "partly": ("B", [1.5, 5]),
        "lured": ("A", [1.5, 8.5]),
        "lured too": ("A", [1.5, 8.5]),
        "misread": ("D", [1.5, 8.5]),
        "mute": ("Who knows?", [1.5, 8.5]),
    }
    cases = [Case(**case_record(id, video="film.mp4.mkv" if id == "lured" else "film.mp4")) for id in said]
    return cases, {id: Prediction(id=id, reply=reply, frame_times=times) for id, (reply, times) in said.items()}


def test_the_terminal_says_why_answers_were_wrong_and_what_else_was_scored():
    cases, predictions = one_of_each_cause()
    more = {
        "benchmark": Benchmark(
            name="MLVU",
            rule="By task.",
            figures={"M-Avg": 0.5},
            breakdown={"task": {"ego": Group(cases=4, score=0.25)}},
        ),
        "rotation": Rotated(accuracy=0.3, always_right=0.1, consistent=0.2),
        "skipped": [f"item {at}: has no answer" for at in range(5)],
    }
    assert set(table_notes(score(cases, predictions).model_copy(update=more))) > {
        "  No sampled frame fell in the evidence: 1 (17%).",
        "  Only part of the evidence was seen: 1 (17%).",
        "  It saw the evidence and followed the shortcut: 2 (33%).",
        "MLVU: M-Avg 50.0%. By task.",
        "  By task: ego 25.0%.",
        "With the options rotated: accuracy 30.0%, right every time 10.0%, the same option every time 20.0%.",
        "Records that could not be used, left out: 5.",
        "  item 0: has no answer",
    }
    without_frames = {id: Prediction(id=id, reply=made.reply) for id, made in predictions.items()}
    assert "Why" not in "".join(table_notes(score(cases, without_frames)))


@given(st.tuples(TENTHS, TENTHS).map(sorted), st.lists(TENTHS, max_size=30).map(sorted))
def test_the_frames_shown_as_evidence_are_those_that_the_cause_counts(span, times):
    marked = mark([Case(**case_record(evidence=[span]))], {"c1": Prediction(id="c1", reply="A", frame_times=times)})
    data = CaseData(marked, {}).document()
    [(_, _, first, count)] = data["cases"][0][data["fields"].index("evidence")]
    assert times[first : first + count] == [time for time in times if is_seen(span, [time])]


def test_the_interval_of_overall_weighs_the_two_types_alike():
    cases = made_up_cases(1000, per_video=1, kinds=["linguistic"] + ["visual"] * 9)
    predictions = made_up_predictions(cases, made_up_run(frames=1), accuracy=0.5)
    overall = paper_row(score(cases, predictions), mark(cases, predictions))["Overall"]["accuracy"]
    half = 1.96 * np.sqrt(0.25 / 100 + 0.25 / 900) / 2
    assert overall.interval == pytest.approx((overall.value - half, overall.value + half), abs=0.005)

    few = cases[:2]
    perfect = made_up_predictions(few, made_up_run(), accuracy=1)
    assert paper_row(score(few, perfect), mark(few, perfect))["Overall"]["accuracy"].interval == (0.025, 1)


@pytest.mark.browser
def test_text_stays_text_and_a_biased_or_unreviewed_set_is_flagged(opened):
    fields = {"question": MARKUP, "video": MARKUP, "reason": MARKUP, "options": [MARKUP, "b", "c"], "tags": [MARKUP]}
    cases = [Case(**case_record(MARKUP, provenance={"models": [MARKUP]}, review="unreviewed", **fields))]
    benchmark = Benchmark(
        name=MARKUP, rule=MARKUP, figures={MARKUP: 1}, breakdown={MARKUP: {MARKUP: Group(cases=1, score=None)}}
    )
    predictions, run = {MARKUP: Prediction(id=MARKUP, reply=MARKUP)}, made_up_run(model=MARKUP, revision="abc123")
    page = opened(cases, predictions, run, name=MARKUP, benchmark=benchmark, skipped=[MARKUP])
    for place in ("h1", "#case h3", "#case pre", "#skipped pre", "#scores h2 >> nth=0", ".breakdown td >> nth=0"):
        expect(page.locator(place)).to_have_text(MARKUP)
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    expect(page.locator(".record")).to_contain_text("abc123")
    expect(page.locator(".warning")).to_contain_text(["biased against it", "No person has reviewed 1"])


@pytest.mark.browser
def test_cases_are_found_by_cause_outcome_video_and_words(opened):
    page = opened(*one_of_each_cause())
    rows, count = page.locator("#list [role=option]"), page.locator("#count")
    expect(page.locator("#seen tr")).to_contain_text(["Accuracy", "All520.0%40.0%", "Part10.0%0.0%", "None10.0%100.0%"])
    page.get_by_role("link", name="It saw the evidence and followed the shortcut").click()
    expect(rows).to_contain_text(["in lured?", "in lured too?"])
    page.get_by_label("Video").fill("film.mp4")
    expect(count).to_have_text("1 of 7 cases")
    expect(page.locator("#case")).to_contain_text("Shortcut · It saw the evidence and followed the shortcut.")
    page.get_by_label("Cause", exact=True).select_option("")
    page.get_by_label("Outcome").select_option("shortcut")
    expect(rows).to_contain_text(["in missed?", "in lured too?"])
    page.get_by_label("Search").fill("KNOWS who")
    expect(page.locator("#case")).to_have_text("No case fits these filters.")
    page.get_by_label("Outcome").select_option("")
    expect(rows).to_contain_text(["Unreadable · mute"])


@pytest.mark.browser
def test_the_timeline_puts_everything_on_the_window_s_clock(opened, tmp_path):
    shortcut = {"type": "visual", "distractor": 0, "clip": [150, 160]}
    fields = {"window": [100, 200], "evidence": [[110, 120], [180, 185]], "shortcut": shortcut}
    trace = {"salient": [[125, 150]], "layers": [7, 8], "changed": True}
    trace |= {"distances": {"question": [float("nan"), 0.3]}, "gates": {"question": [False, True]}}
    said = {"reply": "Answer: A\nTime Clues: ['70s~90s']", "frame_times": [112.5, 137.5, 162.5, 187.5], "clear": trace}
    pictures = list(zip(said["frame_times"], map(jpeg, ("red", "blue", "red", "blue")), strict=True))
    page = opened(
        [Case(**case_record(id, **fields)) for id in "ab"],
        {id: Prediction(id=id, **said) for id in "ab"},
        made_up_run(steering=Steering(tau=0.2)),
        {"a": pictures, "b": pictures[:2]},
    )

    def lane(name):
        whole = page.locator(f".lane.{name}").bounding_box()
        boxes = [each.bounding_box() for each in page.locator(f".lane.{name} i:not(.behind)").all()]
        return [
            100 + 100 * (box["x"] + end - whole["x"]) / whole["width"] for box in boxes for end in (0, box["width"])
        ]

    expected = {"evidence": [110, 120, 180, 185], "clip": [150, 160], "salient": [125, 150], "clues": [170, 190]}
    for name, ends in (expected | {"frames": sorted(2 * said["frame_times"])}).items():
        assert lane(name) == pytest.approx(ends, abs=0.4)
    expect(page.locator("#case")).to_contain_text("1:50–2:00 (1 frame), 3:00–3:05 (no frame)")
    expect(page.locator("figcaption")).to_have_text(["1:52.5 evidence", "2:17.5 salient", "2:42.5", "3:07.5"])
    expect(page.locator(".strip img").last).to_have_js_property("naturalWidth", 32)
    expect(page.locator(".fired")).to_have_text("0.300")
    expect(page.locator("#clear")).to_contain_text("tau = 0.2")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count('"/9j/') == 2


@pytest.mark.browser
def test_a_long_list_draws_only_what_is_in_sight_and_a_case_has_an_address(opened):
    cases = made_up_cases(1500, kinds=("linguistic", "visual", "glvc"))
    page = opened(cases, made_up_predictions(cases, made_up_run(frames=4)), made_up_run(frames=4))
    expect(page.locator("#paper tr").first).to_have_text("LinguisticVisualOverall")
    expect(page.locator("#scores")).to_contain_text("mIoU@10")
    page.get_by_label("Type", exact=True).select_option("visual")
    for key in ("End", "ArrowUp"):
        page.locator("#list").press(key)
    assert page.locator("#list [role=option]").count() < 30
    assert page.url.endswith("#case=c1495")
    page.reload()
    expect(page.locator("#list [aria-selected=true]")).to_be_in_viewport()
    expect(page.locator("#case")).to_contain_text("c1495 · Visual shortcut")


@pytest.mark.browser
def test_a_set_with_no_keys_no_evidence_and_no_frames_still_has_a_report(opened):
    record = case_record(kind="qa", shortcut=None, options=None, answer=None, evidence=None)
    page = opened([Case(**record)], {"c1": Prediction(id="c1", reply="Rain")}, made_up_run(view="question", frames=0))
    expect(page.locator("#case")).to_contain_text("Not marked")
    assert page.locator("#failures, #paper, .timeline").count() == 0
