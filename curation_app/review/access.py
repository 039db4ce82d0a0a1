"""Who is asking. Every request, the websocket's too, passes the guard first."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from curation_app.people import Person, Role, has_users, person_with
from curation_app.ports import is_loopback
from curation_app.workspace import Workspace
from inference.fingerprints import fingerprint

_HEADERS = {
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_NO_ACCOUNTS = (
    "Until someone has an account, this server answers only on its own machine. Make the first with"
    " `reelproof users invite --role curator --url ADDRESS`."
)
_FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


@dataclass(frozen=True)
class Access:
    """On loopback, and until the workspace has a user, whoever is at this machine is its curator, named `owner`."""

    workspace: Workspace
    host: str
    owner: str

    @property
    def cookie(self) -> str:
        """Browsers share cookies between the ports of a host, so each workspace names its own."""
        return f"reelproof_{fingerprint(str(self.workspace.folder))[:8]}"

    def logins(self) -> bool:
        with self.workspace.read() as session:
            return not is_loopback(self.host) or has_users(session)

    def person(self, cookies: Mapping[str, str]) -> Person | None:
        if not self.logins():
            return Person(self.owner, Role.CURATOR)
        with self.workspace.read() as session:
            return person_with(session, cookies.get(self.cookie, ""))


class Guard:
    """Refuses what another web site makes a browser send, and anything but the login pages without a session."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = None if scope["type"] == "lifespan" else await run_in_threadpool(self._refusal, HTTPConnection(scope))
        if refusal is None:
            await self._app(scope, receive, sending)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await refusal(scope, receive, sending)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        if not _from_own_page(headers):
            return PlainTextResponse("This server answers only its own pages.", 403)
        invited = path.startswith("/invite/") and path.count("/") == 2 and len(path) > 40
        stranger = not self._access.logins() and not _from_this_machine(headers)
        if stranger and not invited:
            return PlainTextResponse(_NO_ACCOUNTS, 403)
        request.state.person = None if stranger else self._access.person(request.cookies)
        if request.state.person or invited or path == "/login":
            return None
        if "text/html" in headers.get("accept", ""):
            return RedirectResponse("/login", 303)
        return PlainTextResponse("Log in first.", 401)


def _from_own_page(headers: Headers) -> bool:
    host = headers.get("host", "")
    embedded = (
        headers.get("sec-fetch-site") in {"cross-site", "same-site"} and headers.get("sec-fetch-dest") != "document"
    )
    return headers.get("origin", f"//{host}").partition("//")[2] == host and not embedded


def _from_this_machine(headers: Headers) -> bool:
    """Not by another name that was pointed at loopback, nor through a proxy."""
    try:
        named = urlsplit(f"//{headers.get('host', '')}").hostname or ""
    except ValueError:
        return False
    return is_loopback(named) and not any(name in headers for name in _FORWARDED)
