"""Runs Label Studio. It is a script for the server's own interpreter, which has none of our packages."""

import logging
import os
import sys
import threading
from importlib import import_module


def refuse_lookups(event: str, _: tuple[object, ...]) -> None:
    """Every HTTP client starts with this call. One of the server's pages fetches tips, and has no switch."""
    if event == "socket.getaddrinfo":
        raise OSError("Reelproof lets Label Studio make no outbound call")


def _end_with_parent() -> None:
    """The pipe closes however the parent ends."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sys.addaudithook(refuse_lookups)
    # Lines about requests would put the invite link in the log.
    logging.disable(logging.WARNING)
    import_module("label_studio.server").main()
