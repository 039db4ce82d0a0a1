"""SmolVLM2 on its real weights, in float32."""

import pytest
from huggingface_hub import scan_cache_dir
from PIL import Image

from inference.clear.checks import baseline_check, checks, sample_request
from inference.models.chat import Request, load_chat_model
from inference.models.revisions import revision_of
from inference.video.reader import Frame
from inference.views import View, option_scores
from pipelines.sample_film import drawing

pytestmark = pytest.mark.weights

MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
OPTIONS = ["A dog", "A yellow star", "A ship"]


@pytest.fixture(scope="module")
def chat():
    return load_chat_model(MODEL, "float32")


def test_the_doctor_s_checks_pass(chat):
    found = list(checks(chat.backbone, sample_request(4)))
    assert [check.passed for check in found] == [True] * 3, found


def test_a_picture_and_a_bare_question_are_put_as_the_model_s_processor_puts_them(chat):
    for request in (Request("Describe it.", sample_request(1).frames), Request("Why?")):
        assert baseline_check(chat, request).passed


def test_scores_follow_their_options_through_a_rotation(chat):
    star = Frame(
        5, Image.alpha_composite(Image.new("RGBA", (240, 240), "white"), drawing("star", "yellow")).convert("RGB")
    )
    view = View([star], 6)
    _, scores = option_scores(chat, "What is shown?", OPTIONS, [View(), view])
    assert scores[1] > 0.5
    assert sum(scores) == pytest.approx(1)
    assert option_scores(chat, "What is shown?", [*OPTIONS[1:], OPTIONS[0]], [view])[0] == pytest.approx(
        [*scores[1:], scores[0]], abs=1e-4
    )


def test_a_hub_model_s_revision_is_its_commit(chat):
    [held] = (repo for repo in scan_cache_dir().repos if repo.repo_id == MODEL)
    assert revision_of(f"local:{MODEL}") == held.refs["main"].commit_hash
