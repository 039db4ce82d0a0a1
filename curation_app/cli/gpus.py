"""Running one `eval` as a shard on each of several GPUs."""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from tempfile import TemporaryFile

from inference.errors import ReelproofError


def on_each_gpu(gpus: str, report: Callable[[], None]) -> None:
    """This same command, once for each GPU. If one fails the others still end their shards."""
    devices = re.findall(r"[^,\s]+", gpus)
    if not devices or not all(re.fullmatch(r"\d+|(GPU|MIG)-[\w-]+", device) for device in devices):
        raise ReelproofError(f"--gpus takes the GPUs' numbers, as in 0,1, not {gpus!r}.")
    with ExitStack() as stack:
        shards = {}
        for which, device in enumerate(devices, 1):
            errors = stack.enter_context(TemporaryFile("w+", errors="replace"))
            process = subprocess.Popen(
                [sys.executable, "-m", "curation_app", *sys.argv[1:], "--gpus=", f"--shard={which}/{len(devices)}"],
                env=os.environ | {"CUDA_VISIBLE_DEVICES": device},
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
            stack.callback(process.terminate)
            shards[process] = device, errors
        for process in shards:
            while process.poll() is None:
                report()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(5)
        for process, (device, errors) in shards.items():
            if process.returncode:
                errors.seek(0)
                raise ReelproofError(f"The shard on GPU {device} stopped.\n{errors.read()[-3000:].strip()}")
