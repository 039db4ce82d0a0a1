"""Cases and runs made up from a seed, with no model."""

import random

from inference.cases import LETTERS, Case
from inference.clear.steering import Steering
from inference.evaluation.metrics import score
from inference.evaluation.predictions import Prediction, Run
from inference.spans import spread

DURATION = 600.0
_THINGS = ("lantern", "suitcase", "letter", "bicycle", "violin", "umbrella", "map")


def made_up_cases(count, per_video=4, kinds=("linguistic", "visual")):
    chance, cases = random.Random(0), []
    for at in range(count):
        kind, thing = kinds[at % len(kinds)], chance.choice(_THINGS)
        first, clip, last = (chance.randrange(start, start + 150) for start in (10, 200, 400))
        shortcut = {"type": kind, "distractor": (at + 1) % 4, "clip": (clip, clip + 12) if kind == "visual" else None}
        cases.append(
            Case(
                id=f"c{at}",
                video=f"videos/film{at // per_video}.mp4",
                question=f"What has become of the {thing} by the time the traveller comes back to the station?",
                options=[f"It {fate}" for fate in ("was sold at the market", "lies broken", "is back", "was lost")],
                answer=at % 4,
                evidence=[(start, start + chance.randint(4, 30)) for start in (first, last)],
                **{"kind": kind, "reason": "It is shown twice." if kind == "glvc" else None}
                if kind in ("qa", "glvc")
                else {"kind": "smme", "shortcut": shortcut},
            )
        )
    return cases


def made_up_run(**settings):
    method = "clear" if isinstance(settings.get("steering"), Steering) else "baseline"
    return Run(**{"model": "maker/model-2B", "method": method, "frames": 32, "cases": "0123456789abcdef"} | settings)


def made_up_predictions(cases, run, accuracy=0.4, seed=0):
    chance, times, predictions = random.Random(seed), spread((0, DURATION), run.frames), {}
    for case in cases:
        choice = case.answer if chance.random() < accuracy else (case.answer + chance.choice((1, 1, 2, 3))) % 4
        reply = f"Answer: {LETTERS[choice]}"
        if case.kind == "glvc":
            start, end = case.evidence[0]
            reply += f"\nReason: It is seen.\nTime Clues: ['{start + chance.randint(0, 12):g}s~{end + 4:g}s', '300s']"
        predictions[case.id] = Prediction(
            id=case.id,
            reply=reply,
            case_hash=case.digest(),
            frame_times=times,
            window=(0, DURATION),
            clear=run.steering and _trace(chance, run.steering.tau),
        )
    return predictions


def _trace(chance, tau):
    distances = {
        probe: [round(chance.random() * rise * (layer + 4), 4) for layer in range(8)]
        for probe, rise in (("question", 0.05), ("salient", 0.02))
    }
    return {
        "salient": [(37.5 * clip, 37.5 * clip + 37.5) for clip in sorted(chance.sample(range(16), 4))],
        "layers": list(range(28, 36)),
        "distances": distances,
        "gates": {probe: [each > tau for each in values] for probe, values in distances.items()},
        "changed": chance.random() < 0.1,
    }


def write_run(folder, run, predictions, cases=None):
    """With `cases`, the run is scored, as a finished one is."""
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(run.model_dump_json(), encoding="utf-8")
    lines = "".join(each.line() + "\n" for each in predictions.values())
    (folder / "predictions.jsonl").write_text(lines, encoding="utf-8")
    if cases:
        (folder / "scores.json").write_text(score(cases, predictions).model_dump_json(), encoding="utf-8")
    return folder
