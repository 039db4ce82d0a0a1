"""The review server's process: Streamlit, logins, the components' requests and the media, on one port."""

import json
import os
import sys
import threading

import streamlit as st
import uvicorn
from starlette.middleware import Middleware
from streamlit.web.bootstrap import load_config_options

from curation_app.review.access import Access, Guard
from curation_app.review.api import api_routes
from curation_app.review.logins import login_routes
from curation_app.review.media import media_routes
from curation_app.review.pages.navigation import show
from curation_app.review.tallies import tally_of
from curation_app.review.verdicts import settle_waiting
from curation_app.workspace import Workspace


def serve(folder: str, host: str, port: int, reviewer: str) -> None:
    workspace = Workspace(folder)
    settle_waiting(workspace)
    threading.Thread(target=_count_verdicts, args=[workspace], daemon=True).start()
    access = Access(workspace, host, reviewer)
    load_config_options(
        {
            "browser.gatherUsageStats": False,
            "server.address": host,
            "server.port": port,
            "server.headless": True,
            "server.fileWatcherType": "none",
            # The guard checks origins. Streamlit's own check can ask an outside service for this machine's address.
            "server.enableCORS": False,
            "server.enableXsrfProtection": False,
            "server.maxUploadSize": 1,
            "client.toolbarMode": "minimal",
            "client.showErrorDetails": "type",
            "client.showErrorLinks": False,
            "theme.light.primaryColor": "#2563eb",
            "theme.dark.primaryColor": "#4f83f1",
            "logger.level": "error",
            "logger.enableRich": False,
        }
    )

    def page() -> None:
        show(access)

    routes = [*login_routes(access), *api_routes(workspace), *media_routes(workspace)]
    app = st.App(page, routes=routes, middleware=[Middleware(Guard, access)])
    uvicorn.run(app, host=host, port=port, log_level="error", timeout_graceful_shutdown=1, timeout_keep_alive=75)


def _count_verdicts(workspace: Workspace) -> None:
    """So that the first visit to Results need not count them all."""
    with workspace.read() as session:
        tally_of(workspace, session)


def _leave_with_parent() -> None:
    """Standard input closes however the parent dies, so a killed command never leaves its port taken."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    serve(**json.loads(sys.argv[1]))
