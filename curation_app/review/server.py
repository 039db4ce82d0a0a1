"""The review server's process: Streamlit and the media routes on one loopback port."""

import json
import os
import sys
import threading
from urllib.parse import urlsplit

import streamlit as st
import uvicorn
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.web.bootstrap import load_config_options

from curation_app.review.launch import is_loopback
from curation_app.review.media import media_routes
from curation_app.review.page import show
from curation_app.workspace import Workspace


class OwnPagesOnly:
    """There is no login on loopback, so refuse what another web site makes the reviewer's browser send."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._own(Headers(scope=scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse("This server answers only its own pages.", 403)(scope, receive, send)

    @staticmethod
    def _own(headers: Headers) -> bool:
        host = headers.get("host", "")
        embedded = (
            headers.get("sec-fetch-site") in {"cross-site", "same-site"} and headers.get("sec-fetch-dest") != "document"
        )
        same_origin = urlsplit(headers.get("origin", f"//{host}")).netloc == host
        return is_loopback(urlsplit(f"//{host}").hostname or "") and same_origin and not embedded


def serve(folder: str, host: str, port: int, reviewer: str) -> None:
    workspace = Workspace(folder)
    load_config_options(
        {
            "browser.gatherUsageStats": False,
            "server.address": host,
            "server.port": port,
            "server.headless": True,
            "server.fileWatcherType": "none",
            "client.toolbarMode": "minimal",
            "logger.level": "error",
        }
    )

    def page() -> None:
        show(workspace, reviewer)

    app = st.App(page, routes=media_routes(workspace), middleware=[Middleware(OwnPagesOnly)])
    uvicorn.run(app, host=host, port=port, log_level="error", timeout_graceful_shutdown=1)


def _leave_with_parent() -> None:
    """Standard input closes however the parent dies, so a killed command never leaves its port taken."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    serve(**json.loads(sys.argv[1]))
