"""One record of each public benchmark, written in its published form."""

import csv
import json

import pyarrow
import pyarrow.parquet

from inference.cases import LETTERS
from inference.evaluation.predictions import Prediction
from inference.evaluation.scoring import scored
from tests.conftest import write_lines

QUESTION, OPTIONS = "Who orders the crème brûlée?", ["A man, alone", "The cook", 'A girl called "Jo"', "Nobody"]
FIVE, KEY = [*OPTIONS, "2"], OPTIONS[2]
LETTERED = [f"{letter}. {option}" for letter, option in zip(LETTERS, OPTIONS, strict=False)]
INLINE = QUESTION + "".join(f"\n({letter}) {option}" for letter, option in zip(LETTERS, OPTIONS, strict=False))
NEXT = {"question": QUESTION, "qid": 3, "type": "TP"} | {f"a{at}": option for at, option in enumerate(FIVE)}
LONG = {"id": "v_0", "video_path": "v.mp4", "question": QUESTION, "correct_choice": 2, "duration_group": 600}
LONG |= {"subtitle_path": "v_en.json", "starting_timestamp_for_subtitles": 0}
LV = {"uid": 55, "question": INLINE, "answer": "C", "question_type": ["reasoning"], "time_reference": "00:15-01:00:19"}
SAMPLES = {
    "videomme": (
        "videomme/test-00000-of-00001.parquet",
        {"video_id": "001", "videoID": "v", "question_id": "001-1", "duration": "long", "question": QUESTION}
        | {"options": LETTERED, "answer": "C"},
    ),
    "mlvu": (
        "json/4_count.json",
        {"video": "v.mp4", "question": QUESTION, "candidates": OPTIONS, "answer": KEY, "question_type": "count"},
    ),
    "longvideobench": ("lvb_val.json", LONG | {"candidates": OPTIONS}),
    "lvbench": ("video_info.meta.jsonl", {"key": "v", "type": "tv", "qa": [LV]}),
    "videoevalpro": (
        "data/test-00000-of-00001.parquet",
        {"video": "v.mp4", "question": QUESTION, "options": LETTERED, "answer": "C", "answer_text": KEY}
        | {"qa_type": "Local Perception"},
    ),
    "nextqa": ("val.csv", {"video": 4000000001, "answer": 2} | NEXT),
    "nextgqa": ("val.csv", {"video_id": 4000000001, "answer": KEY} | NEXT),
    "mvbench": (
        "json/action_sequence.json",
        {"video": "v.mp4", "question": QUESTION, "candidates": OPTIONS, "answer": KEY, "start": 1.5, "end": 7},
    ),
    "cinepile": (
        "v2/test-00000-of-00001.parquet",
        {"videoID": "v", "question": QUESTION, "choices": FIVE, "answer_key": KEY, "answer_key_position": 2}
        | {"question_category": "Setting and\nTechnical Analysis", "hard_split": "False"}
        | {"subtitles": "<subtitle> A: Hello.\n<subtitle> Bye."},
    ),
    "videovista": (
        "VideoVista.json",
        {"question_id": 0, "video_name": "v.0.mp4", "Question": QUESTION, "Answer_Choices": OPTIONS, "Answer": 2}
        | {"Type": "Event Prediction", "category": "Film", "time": 130},
    ),
}
SPANS = {"4000000001": {"duration": 30, "location": {"3": [[10, 20]]}}}


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    elif path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            table = csv.DictWriter(file, list(records[0]))
            table.writeheader()
            table.writerows(records)
    elif path.suffix == ".jsonl":
        write_lines(path, records)
    else:
        path.write_text(json.dumps(records, indent=1))
    return path


def published(folder, name, *changes, file=None):
    """A benchmark's file, with a record for each change to its sample."""
    usual, record = SAMPLES[name]
    if name == "nextgqa":
        write(folder / "gsub_val.json", SPANS)
    return write(folder / (file or usual), [record | change for change in changes or [{}]])


def scores_for(dataset, replies, judge=None):
    pairs = zip(dataset.cases, replies, strict=False)
    return scored(dataset, {case.id: Prediction(id=case.id, reply=reply) for case, reply in pairs}, judge)[0]
