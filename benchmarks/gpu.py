"""The two methods on a GPU, at the shapes of their papers' models, with random weights.

python -m benchmarks.gpu MEDIA hour|clear
"""

import os
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp

import av
import torch

from benchmarks.detective import THINGS
from benchmarks.real_shapes import QWEN2_5_VL_7B, QWEN3_VL_8B, write_random
from inference.cache import MediaCache
from inference.clear.chat import ClearChat
from inference.clear.steering import Steering
from inference.detective.asking import VideoDetective
from inference.detective.memory import Memory, weights_hash
from inference.detective.recurrence import Detective
from inference.detective.settings import Card, Reading
from inference.models.chat import Request, load_backbone
from inference.models.local import LocalChat
from inference.prompts import ANSWER_START, build_prompt
from inference.video.reader import Video

_OPTIONS = ["It is hidden", "It is thrown", "It is caught", "It is left alone"]


def on_gpu(work: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """Seconds, and the most GB that PyTorch held."""
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    began = time.perf_counter()
    work(*arguments)
    torch.cuda.synchronize()
    return time.perf_counter() - began, torch.cuda.max_memory_reserved() / 1e9


def repeated(film: Path, out: Path, seconds: int) -> None:
    """The film's own packets, again and again. Each time round starts at another fraction of a second, so other
    frames are sampled."""
    with av.open(out, "w") as target:
        for turn in count():
            with av.open(film) as source:
                own = source.streams.video[0]
                stream = target.streams[0] if turn else target.add_stream_from_template(own)
                for packet in (each for each in source.demux(own) if each.size):
                    packet.pts, packet.dts = (each + turn * own.duration for each in (packet.pts, packet.dts))
                    if packet.dts * own.time_base >= seconds:
                        return
                    packet.stream = stream
                    target.mux(packet)


def hour(folder: Path, film: Path) -> None:
    """Each run fills an empty cache. The first also pays for starting the GPU's libraries."""
    model = write_random(folder / "model", **QWEN2_5_VL_7B)
    backbone = load_backbone(model)
    card = Card(backbone=model, weights=weights_hash(backbone), reading=Reading(), steps=0, longest_bank=0)
    Memory(backbone).save(folder, card)
    del backbone
    asked = VideoDetective(folder)
    for seconds in (3600, 3600, 3600, 360):
        os.environ["REELPROOF_CACHE"] = mkdtemp(dir=folder)
        repeated(film, video := folder / "film.mp4", seconds)
        asked.detective = Detective(asked.detective.backbone, asked.detective.memory, card.reading, MediaCache())
        took, memory = on_gpu(asked.ask, video, "What happens to the apple?", _OPTIONS)
        print(f"{seconds} frames: {took:.2f} s, {memory:.2f} GB", flush=True)


def clear(folder: Path, film: Path) -> None:
    """At tau 0 every gate is open, which is the most work. The first round is left out."""
    backbone, video = load_backbone(write_random(folder / "model", **QWEN3_VL_8B)), Video(film)
    chats = {"Baseline": lambda: LocalChat(backbone), "CLEAR": lambda: ClearChat(backbone, Steering(tau=0))}

    def answer(chat: LocalChat, questions: int) -> None:
        frames = video.sample(64, longest=chat.frame_size)
        prompts = [build_prompt(f"What happens to the {thing}?", _OPTIONS) for thing in THINGS[:questions]]
        chat.reply([Request(prompt, frames, video.duration, reply_start=ANSWER_START) for prompt in prompts], 8)

    for questions in (1, 3):
        rounds = [{name: on_gpu(answer, chat(), questions) for name, chat in chats.items()} for _ in range(6)][1:]
        for name in chats:
            took, memory = (median(each) for each in zip(*(one[name] for one in rounds), strict=True))
            print(f"{name}, {questions} questions: {took:.3f} s, {memory:.2f} GB", flush=True)


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    with TemporaryDirectory() as temporary:
        bunny = Path(sys.argv[1]) / "films" / "big_buck_bunny.mp4"
        {"hour": hour, "clear": clear}[sys.argv[2]](Path(temporary), bunny)
