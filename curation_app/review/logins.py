"""The pages for logging in and out, and for taking up an invite."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from urllib.parse import parse_qsl

import jinja2
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from curation_app import people
from curation_app.review.access import Access
from curation_app.review.bodies import body_of
from curation_app.review.throttle import Throttle, Throttled
from inference.errors import ReelproofError

FAILURES_A_NAME, _FAILURES_AN_ADDRESS, _FORGOTTEN_AFTER = 5, 50, 300.0

Form = dict[str, str] | None


def login_routes(access: Access) -> list[Route]:
    workspace = access.workspace
    page = jinja2.Template((files(__package__) / "assets" / "login.html").read_text(encoding="utf-8"), autoescape=True)
    by_name, by_address = (Throttle(most, _FORGOTTEN_AFTER) for most in (FAILURES_A_NAME, _FAILURES_AN_ADDRESS))

    def shown(status: int = 200, **values: object) -> Response:
        return HTMLResponse(
            page.render(shortest=people.SHORTEST_PASSWORD, **values), status, {"Cache-Control": "no-store"}
        )

    def entered(request: Request, token: str) -> Response:
        response, seconds = RedirectResponse("/", 303), round(workspace.review.session_days * 86400)
        response.set_cookie(access.cookie, token, seconds, httponly=True, secure=request.url.scheme == "https")
        return response

    def login(request: Request, form: Form) -> Response:
        if form is None:
            return RedirectResponse("/", 303) if request.state.person else shown()
        name = form.get("name", "")
        limits = {by_address: request.client.host if request.client else "", by_name: people.folded(name)[:100]}
        try:
            for throttle, key in limits.items():
                throttle.attempt(key)
            token = people.log_in(workspace, name, form.get("password", ""))
        except ReelproofError as error:
            return shown(429 if isinstance(error, Throttled) else 401, error=error, name=name)
        for throttle, key in limits.items():
            throttle.succeeded(key)
        return entered(request, token)

    def invite(request: Request, form: Form) -> Response:
        token = request.path_params["token"]
        try:
            invited = people.invitation(workspace, token)
        except ReelproofError as error:
            return shown(410, error=error)
        if form is None:
            return shown(invited=invited, name=invited.name or "")
        try:
            return entered(request, people.join(workspace, token, form.get("name", ""), form.get("password", "")))
        except ReelproofError as error:
            return shown(400, invited=invited, name=invited.name or form.get("name", ""), error=error)

    def logout(request: Request, _: Form) -> Response:
        people.log_out(workspace, request.cookies.get(access.cookie, ""))
        response = RedirectResponse("/login", 303)
        response.delete_cookie(access.cookie)
        return response

    return [
        Route("/login", _with_form(login), methods=["GET", "POST"]),
        Route("/invite/{token}", _with_form(invite), methods=["GET", "POST"]),
        Route("/logout", _with_form(logout), methods=["POST"]),
    ]


def _with_form(handle: Callable[[Request, Form], Response]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        form = dict(parse_qsl((await body_of(request)).decode(errors="replace"))) if request.method == "POST" else None
        return await run_in_threadpool(handle, request, form)

    return endpoint
