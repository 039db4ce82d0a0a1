"""One evaluation, from a dataset to a folder of predictions, scores and a report."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from inference.cases import Case
from inference.clear.steering import Steering
from inference.datasets import Dataset, VideoFinder, open_dataset, read_cases, split_of
from inference.errors import ReelproofError
from inference.evaluation.baseline import predict, window_of
from inference.evaluation.metrics import Scores
from inference.evaluation.predictions import Prediction, Run
from inference.evaluation.report import render_report
from inference.evaluation.scoring import read_predictions, scored
from inference.fingerprints import fingerprint
from inference.json_lines import listing, read_records
from inference.models import defaults
from inference.models.chat import ChatModel, load_backbone, load_chat_model
from inference.subtitles.for_cases import SubtitleFinder
from inference.video.reader import Video


def evaluate(
    dataset: str | Path,
    out: str | Path,
    *,
    model: str = defaults.VISION_LANGUAGE,
    frames: int = defaults.FRAMES,
    clear: Steering | None = None,
    finder: VideoFinder | None = None,
    split: str | None = None,
    subtitles: bool | SubtitleFinder = False,
    judge: ChatModel | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Scores:
    """Run the baseline, or with `clear` CLEAR. Each prediction is written as it is made, and the same call goes on
    after an interruption."""
    dataset, out = Path(dataset), Path(out)
    cases = list(read_cases(split_of(dataset, split)).all_or_fail().values())
    settings: dict[str, object] = {
        "model": model,
        "method": "clear" if clear else "baseline",
        "steering": clear and clear.model_dump(),
        "frames": frames,
        "subtitles": True if subtitles else None,
        "cases": fingerprint([(case.digest(), case.kind, case.video_sha256 or case.video) for case in cases]),
    }
    path = out / "predictions.jsonl"
    done = _earlier_predictions(out, settings)
    waiting = _by_video([case for case in cases if case.id not in done], finder or VideoFinder(dataset))
    lines = SubtitleFinder(dataset) if subtitles is True else subtitles or None
    if lines:
        # All are sought now, so that a lack of them is reported before the model loads.
        found = [bool(lines.find(case, video)) for video, its_cases in waiting for case in its_cases]
        if found and not any(found) and not done:
            raise ReelproofError("No case has subtitles. Put them beside the videos, or leave out --subtitles.")
    if waiting:
        chat = _steered(model, clear) if clear else load_chat_model(model)
        out.mkdir(parents=True, exist_ok=True)
        (out / "run.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
        progress(len(done), len(cases))
        with path.open("a", encoding="utf-8") as file:
            for video, its_cases in waiting:
                for prediction in predict(chat, video, its_cases, frames, lines):
                    unused = {name for name in ("subtitle_share", "clear") if getattr(prediction, name) is None}
                    print(prediction.model_dump_json(exclude=unused), file=file, flush=True)
                    done[prediction.id] = prediction
                    progress(len(done), len(cases))
    scores, marked = scored(Dataset(dataset, cases), done, judge)
    (out / "scores.json").write_text(scores.model_dump_json(indent=2) + "\n", encoding="utf-8")
    report = render_report(dataset.resolve().name, Run.model_validate(settings), scores, marked)
    (out / "report.html").write_text(report, encoding="utf-8")
    return scores


def score_files(
    dataset: str | Path,
    predictions: str | Path,
    *,
    format: str | None = None,
    split: str | None = None,
    judge: ChatModel | None = None,
) -> Scores:
    """Score a file of predictions, or the folder that holds it."""
    return scored(open_dataset(dataset, format, split), read_predictions(Path(predictions)), judge)[0]


def _steered(model: str, steering: Steering) -> ChatModel:
    from inference.clear.chat import ClearChat

    return ClearChat(load_backbone(model), steering)


def _earlier_predictions(out: Path, settings: dict[str, object]) -> dict[str, Prediction]:
    path, run = out / "predictions.jsonl", out / "run.json"
    written = path.read_bytes() if path.exists() else b""
    if not written:
        return {}
    earlier = json.loads(run.read_text(encoding="utf-8")) if run.exists() else {}
    if different := [name for name in settings if earlier.get(name) != settings[name]]:
        raise ReelproofError(f"{out} holds a run that differs in: {', '.join(different)}. Choose another --out.")
    with path.open("r+b") as file:
        file.truncate(written.rfind(b"\n") + 1)  # A killed run can leave half a line.
    return read_records([path], Prediction).all_or_fail()


def _by_video(cases: Sequence[Case], finder: VideoFinder) -> list[tuple[Video, list[Case]]]:
    """Every video is found and opened here, so that a missing one is reported before the model loads."""
    missing = sorted({f"{case.video}: not found" for case in cases if finder.find(case) is None})
    if missing:
        raise ReelproofError(
            listing(missing) + "\nName the folder that holds the same videos, unchanged, with --videos."
        )
    by_path = defaultdict(list)
    for case in cases:
        by_path[finder.find(case)].append(case)
    opened = [(Video(path), its_cases) for path, its_cases in by_path.items() if path]
    for video, its_cases in opened:
        for case in its_cases:
            window_of(case, video.duration)
    return opened
