"""Starting the review server in a process of its own, so that mining never makes a reviewer wait."""

import errno
import ipaddress
import json
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from inference.errors import ReelproofError

_START_SECONDS, _POLL_SECONDS = 120, 2
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class ReviewServer:
    url: str
    process: subprocess.Popen[bytes]

    def wait(self, meanwhile: Callable[[], None]) -> None:
        while self.process.poll() is None:
            meanwhile()
            time.sleep(_POLL_SECONDS)
        raise ReelproofError("The review server stopped. Start it again with `reelproof review`.")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def free_port(host: str, port: int) -> int:
    """`port` if it is free; for 0, any free one."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
            return int(trial.getsockname()[1])
    except OSError as error:
        if isinstance(error, socket.gaierror) or error.errno == errno.EADDRNOTAVAIL:
            raise ReelproofError(
                f"{host} is no address of this machine. Try --host 0.0.0.0 for all of them."
            ) from error
        raise ReelproofError(f"Port {port} is in use or not allowed. Choose another with --port.") from error


@contextmanager
def review_server(folder: Path, host: str, port: int, reviewer: str) -> Iterator[ReviewServer]:
    port = free_port(host, port)
    options = json.dumps({"folder": str(folder), "host": host, "port": port, "reviewer": reviewer})
    # -P keeps a folder of the user's that is named like one of our packages off the import path.
    command = [sys.executable, "-P", "-m", "curation_app.review.server", options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            _await_port(process, _EVERY_ADDRESS.get(host, host), port)
            named = socket.gethostname() if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
            yield ReviewServer(f"http://{named}:{port}", process)
        finally:
            process.kill()


def _await_port(process: subprocess.Popen[bytes], host: str, port: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            socket.create_connection((host, port), timeout=1).close()
        except OSError:
            time.sleep(0.05)
        else:
            return
    raise ReelproofError("The review server did not start; its own message is above.")
