"""Timing rivals in turn, in one run."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

DATA = Path(__file__).parent / "data"
REELPROOF = str(Path(sys.executable).with_name("reelproof"))


def race(title: str, ours: Callable[[], object], peers: dict[str, Callable[[], object]], rounds: int = 3) -> None:
    """Print the median of each, and how many times faster we are than the fastest peer."""
    runners = {"Reelproof": ours, **peers}
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            began = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - began)
    medians = {name: statistics.median(each) for name, each in seconds.items()}
    ratio = min(medians[name] for name in peers) / medians["Reelproof"]
    print(
        f"{title}: {', '.join(f'{name} {each:.2f} s' for name, each in medians.items())}: {ratio:.2f} times", flush=True
    )


def measured(command: list[object], **environment: object) -> tuple[float, float]:
    """Seconds, and peak memory in GiB."""
    began, variables = time.perf_counter(), os.environ | {name: str(value) for name, value in environment.items()}
    process = subprocess.Popen(list(map(str, command)), env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, output.decode()
    return time.perf_counter() - began, usage.ru_maxrss / 2**20
