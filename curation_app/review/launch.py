"""Starting the review server in a process of its own, so that mining never makes a reviewer wait."""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from curation_app.ports import comes_up, free_port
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


@contextmanager
def review_server(folder: Path, host: str, port: int, reviewer: str) -> Iterator[ReviewServer]:
    port = free_port(host, port)
    options = json.dumps({"folder": str(folder), "host": host, "port": port, "reviewer": reviewer})
    # -P keeps a folder of the user's that is named like one of our packages off the import path.
    command = [sys.executable, "-P", "-m", "curation_app.review.server", options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            if not comes_up(process, _EVERY_ADDRESS.get(host, host), port, _START_SECONDS):
                raise ReelproofError("The review server did not start; its own message is above.")
            named = socket.gethostname() if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
            yield ReviewServer(f"http://{named}:{port}", process)
        finally:
            process.kill()
