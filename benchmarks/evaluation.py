"""CLEAR's cost over the baseline, and `eval` beside lmms-eval.

python -m benchmarks.evaluation MEDIA clear [FRAMES]
python -m benchmarks.evaluation MEDIA harness|answers LMMS_PYTHON [FRAMES]
"""

import json
import shutil
import statistics
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from huggingface_hub import snapshot_download

from benchmarks.timing import REELPROOF, measured
from inference.models import defaults
from inference.models.loading import dtype_name
from inference.prompts import ANSWER_START, build_prompt
from inference.replies import chosen_option
from inference.video.reader import Video
from tests.conftest import read_lines, write_lines

FILMS = ("big_buck_bunny.mp4", "tears_of_steel.mp4", "popeye_part1.mkv")
QUESTIONS = {
    "Where does most of the video take place?": ["In a forest", "In a city", "On an island", "In a kitchen"],
    "Who is on screen the longest?": ["A sailor", "A robot", "A rabbit", "A young man"],
    "What happens near the end?": ["A fight", "People talk", "The credits roll", "A meal is cooked"],
}
_folders = count()


def write_cases(folder: Path, videos: list[Path], questions: int = 3) -> Path:
    """With the two fields that the lmms-eval task reads."""
    records = [
        {"id": f"{video.stem}-{at}", "kind": "qa", "video": str(video), "question": question, "options": options}
        | {"answer": 0, "prompt": build_prompt(question, options), "letter": "A"}
        for video in videos
        for at, (question, options) in enumerate(list(QUESTIONS.items())[:questions])
    ]
    return write_lines(folder / "cases.jsonl", records)


def ours(cases: Path, model: object, frames: int, *options: object, cache: Path | None = None):
    out = cases.parent / f"run-{next(_folders)}"
    command = [REELPROOF, "eval", cases, "--model", model, "--frames", frames, "--out", out, *options]
    seconds, memory = measured(command, REELPROOF_CACHE=cache or out / "cache")
    # run.json is written when the model has loaded, and again at the end; the lock file only then.
    answering = (out / "predictions.jsonl").stat().st_mtime - (out / ".writing").stat().st_mtime
    return seconds, answering, memory, {each["id"]: each["reply"] for each in read_lines(out / "predictions.jsonl")}


def theirs(python: str, cases: Path, model: Path, dtype: str) -> tuple[float, dict[str, str]]:
    folder = shutil.copytree(Path(__file__).parent / "lmms_task", cases.parent / f"task-{next(_folders)}")
    shutil.copy(cases, folder)
    program = [python, folder / "task.py", "--verbosity", "DEBUG"]  # Otherwise a failure exits with 0.
    settings = ["--model", "huggingface", "--model_args", f"pretrained={model},device=cpu,device_map=cpu"]
    task = ["--tasks", "reelproof_cases", "--include_path", folder, "--log_samples", "--output_path", folder / "out"]
    seconds, _ = measured([*program, *settings, *task], HF_DATASETS_CACHE=folder / "datasets", DTYPE=dtype)
    [samples] = folder.glob("out/**/*samples*.jsonl")
    ids = [case["id"] for case in read_lines(cases)]
    return seconds, {ids[each["doc_id"]]: each["filtered_resps"] for each in read_lines(samples)}


def model_for_both(folder: Path, frames: int, **processing: object) -> Path:
    """lmms-eval takes the number of frames from the model's own files. As they come, it
    would decode every frame and scale each up to 2048 pixels."""
    files = snapshot_download(defaults.VISION_LANGUAGE, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    model = shutil.copytree(files, folder / "model", copy_function=lambda a, b: Path(b).symlink_to(Path(a).resolve()))
    config = json.loads((model / "preprocessor_config.json").read_text()) | processing
    config |= {"do_sample_frames": True, "size": config["max_image_size"]}
    config["video_sampling"]["max_frames"] = frames
    (model / "preprocessor_config.json").unlink()
    (model / "preprocessor_config.json").write_text(json.dumps(config))
    return model


def clear(folder: Path, films: list[Path], frames: str = "64") -> None:
    """Tau is 0, so that every gate fires and the decision token is always run again."""
    runs = {"baseline": (1, []), "CLEAR": (1, ["--method", "clear", "--tau", 0])}
    runs["CLEAR, three questions"] = (3, runs["CLEAR"][1])
    results = {name: [] for name in runs}
    for film in films:
        for name, (questions, options) in runs.items():
            seconds, answering, memory, _ = ours(
                write_cases(folder, [film], questions), defaults.VISION_LANGUAGE, int(frames), *options
            )
            results[name].append((seconds / questions, answering / questions, memory))
    for name, each in results.items():
        for at, what in enumerate(["seconds a question, whole command", "without loading", "peak GiB"]):
            ratios = [own[at] / base[at] for own, base in zip(each, results["baseline"], strict=True)]
            middle = statistics.median(own[at] for own in each)
            print(f"{name}, {what}: {middle:.2f}; of the baseline's: {', '.join(f'{r:.2f}' for r in ratios)}")


def harness(folder: Path, films: list[Path], python: str, frames: str = "16") -> None:
    cases, model = write_cases(folder, films), model_for_both(folder, int(frames))
    peer, _ = theirs(python, cases, model, dtype_name(None))
    for name in ("first", "second"):
        seconds = ours(cases, model, int(frames), cache=folder / "cache")[0]
        print(f"{name} run: Reelproof {seconds:.1f} s, lmms-eval {peer:.1f} s: {peer / seconds:.2f} times", flush=True)


def answers(folder: Path, films: list[Path], python: str, frames: str = "4") -> None:
    """Each video is its own frames, stored without loss at one a second and at the model's size. Both then see the
    same pixels at the same times."""
    videos = [folder / f"{film.stem}.mkv" for film in films]
    for film, path in zip(films, videos, strict=True):
        with av.open(path, "w") as container:
            stream = container.add_stream("ffv1", rate=1, width=512, height=512, pix_fmt="bgr0")
            for frame in Video(film).sample(int(frames)):
                container.mux(stream.encode(av.VideoFrame.from_image(frame.image.resize((512, 512)))))
            container.mux(stream.encode())
    cases, model = write_cases(folder, videos), model_for_both(folder, int(frames), do_resize=False)
    own, peer = ours(cases, model, int(frames), "--dtype", "float32")[3], theirs(python, cases, model, "float32")[1]
    chosen = [
        tuple(chosen_option(replies[case["id"]], case["options"]) for replies in (own, peer))
        for case in read_lines(cases)
    ]
    print(f"The same option in {sum(a == b is not None for a, b in chosen)} of {len(chosen)} cases: {chosen}")
    print(f"The same text in {sum(own[id].removeprefix(ANSWER_START).strip() == peer[id].strip() for id in own)}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        paths = [Path(sys.argv[1]).resolve() / "films" / name for name in FILMS]
        {"clear": clear, "harness": harness, "answers": answers}[sys.argv[2]](Path(scratch), paths, *sys.argv[3:])
