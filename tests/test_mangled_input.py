"""Each parser of ours, on good files that are cut, spliced and sprinkled with odd text. It reads them or refuses."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation_app.releases.checking import verify
from curation_app.releases.splits import read_shares
from curation_app.settings import read_settings
from inference.datasets import open_dataset
from inference.errors import ReelproofError
from inference.evaluation.scoring import read_predictions
from inference.replies import chosen_option, stated_reason, time_clues
from inference.subtitles.reading import read_subtitles
from pipelines.catalog import Catalog
from tests.conftest import case_record

ODD = [
    *"\"',;|\t\n\r\0\\[]{}():-.~ 0٣²éß\ufeff\u2028",
    "nan",
    "inf",
    "1e999",
    "9" * 30,
    "-1",
    "null",
    "-->",
    "[]",
    "{}",
]
MANIFEST = {"format_version": 1, "name": "v", "draft": False, "cases": {}, "kinds": {}, "models": [], "videos": []}


def text_of(read):
    return lambda path: read(path.read_text(encoding="utf-8"))


SAMPLES = {
    "cases.jsonl": (json.dumps(case_record()), open_dataset),
    "sheet.csv": (
        "video,question,options,answer,evidence,start,window,distractor,shortcut clip\n"
        "f,Why?,\"['x', 'y']\",B,1:02-2m10s; 7,,0-300,A,4-5\nf,Who?,A. p B. q,p,,3.5\n",
        open_dataset,
    ),
    "val.csv": (
        "video,question,answer,qid,type,a0,a1,a2,a3,a4\n1,why,1,2,CW,p,q,r,s,t\n",
        lambda path: open_dataset(path, "nextqa"),
    ),
    "predictions.jsonl": ('{"id": "c1", "reply": "B", "frame_times": [1.5]}', read_predictions),
    "film.srt": (
        "1\n00:00:01,000 --> 00:00:02,500\n<i>Hello</i>\n\n2\n00:00:03,000 --> 00:00:04,000\nBye\n",
        read_subtitles,
    ),
    "film.vtt": ("WEBVTT\n\nNOTE x\n\n00:01.000 --> 00:02.500 line:0\n<v Al>Hello\n", read_subtitles),
    "film.ass": (
        "[Script Info]\nScriptType: v4.00+\n[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,D,,0,0,0,,{\\i1}Hi\n",
        read_subtitles,
    ),
    "catalog.csv": (
        "title,year,language\nFilm,1999,en\n",
        lambda path: Catalog(path).entry_for(path.with_name("film.mp4")),
    ),
    "catalog.json": (
        '[{"title": "Film", "year": 1999}]',
        lambda path: Catalog(path).entry_for(path.with_name("film.mp4")),
    ),
    "settings.toml": (
        'budget = 2\n[models]\nmining = "openai:x"\n[review]\nreviews = 2\n',
        lambda path: read_settings(path.parent),
    ),
    "manifest.json": (json.dumps(MANIFEST | {"files": {"a": "0"}}), lambda path: verify(path.parent)),
    "shares.txt": ("train=80,test=20", text_of(read_shares)),
    "reply.txt": (
        "Answer: (B)\nReason: So.\nTime Clues: ['12s', '1:40~2m 5s']",
        text_of(lambda reply: (chosen_option(reply, ["x", "y"]), stated_reason(reply), time_clues(reply))),
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mangled")


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=200)
@given(edits=st.lists(st.tuples(st.integers(0, 999), st.integers(0, 6), st.sampled_from(["", *ODD])), max_size=4))
def test_it_is_read_or_refused(folder, name, edits):
    text, read = SAMPLES[name]
    for place, length, odd in edits:
        at = place % (len(text) + 1)
        text = text[:at] + odd + text[at + length :]
    (folder / name).write_text(text, encoding="utf-8")
    with suppress(*[ReelproofError] * bool(edits)):
        assert read(folder / name) is not None or edits
