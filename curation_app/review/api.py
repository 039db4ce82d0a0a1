"""What the pages' components ask of the server. Each reply holds all that the component shows next, so a verdict and
the
next case take one round trip, and none goes through a rerun of the page."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from curation_app.characters import CharacterEdit, edit_characters
from curation_app.people import Person
from curation_app.review.bodies import body_of
from curation_app.review.film_views import gallery, scene_list
from curation_app.review.leases import may_resume, release_unbegun
from curation_app.review.queue import Mode, next_screen, unskip
from curation_app.review.remarks import Remark, last_verdict, remark, undo
from curation_app.review.verdicts import Verdict, record
from curation_app.scenes import SceneEdit, edit_scene
from curation_app.workspace import Workspace
from inference.causes import explain
from inference.errors import ReelproofError

Sent = TypeVar("Sent", bound=BaseModel)
Screen = dict[str, Any]


class _Turn(BaseModel):
    mode: Mode = "review"
    verdict: Verdict | None = None
    remark: Remark | None = None
    undo: int | None = None
    unskip: bool = False
    arriving: bool = False
    """The page has just opened. Someone who only passes through is shown no case, since that would end their blindness
    and keep it from others."""
    leaving: bool = False


class _Scenes(BaseModel):
    video: int
    edit: SceneEdit | None = None


class _Characters(BaseModel):
    video: int
    edit: CharacterEdit | None = None


def api_routes(workspace: Workspace) -> list[Route]:
    def review(person: Person, sent: _Turn) -> Screen:
        def act() -> str:
            if sent.verdict:
                return record(workspace, person.name, sent.verdict, curator=person.curator)
            if sent.remark:
                return remark(workspace, person.name, sent.remark)
            if sent.undo is not None:
                return undo(workspace, person.name, sent.undo)
            return unskip(workspace, person.name, sent.mode) if sent.unskip else ""

        if sent.leaving:
            release_unbegun(workspace, person.name)
        if sent.leaving or (sent.arriving and sent.mode == "review" and not may_resume(workspace, person.name)):
            return {"waiting": True, "undo": last_verdict(workspace, person.name)}
        if sent.mode == "disputes":
            _curators_only(person)
        screen = _receipt(act) | next_screen(workspace, person.name, curator=person.curator, mode=sent.mode)
        return screen | {"undo": last_verdict(workspace, person.name)}

    def scenes(person: Person, sent: _Scenes) -> Screen:
        _curators_only(person)
        return _receipt(lambda: edit_scene(workspace, sent.edit) if sent.edit else "") | scene_list(
            workspace, sent.video
        )

    def characters(person: Person, sent: _Characters) -> Screen:
        _curators_only(person)
        return _receipt(lambda: edit_characters(workspace, sent.edit) if sent.edit else "") | gallery(
            workspace, sent.video
        )

    return [
        Route("/api/review", _endpoint(_Turn, review), methods=["POST"]),
        Route("/api/scenes", _endpoint(_Scenes, scenes), methods=["POST"]),
        Route("/api/characters", _endpoint(_Characters, characters), methods=["POST"]),
    ]


def _curators_only(person: Person) -> None:
    if not person.curator:
        raise HTTPException(403, "That is for curators.")


def _receipt(act: Callable[[], str]) -> Screen:
    try:
        return {"notice": act(), "refused": False}
    except ReelproofError as error:
        return {"notice": str(error), "refused": True}


def _endpoint(form: type[Sent], handle: Callable[[Person, Sent], Screen]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        # Another site's form cannot send this type.
        if request.headers.get("content-type") != "application/json":
            raise HTTPException(415, "Send JSON.")
        try:
            sent = form.model_validate_json(await body_of(request))
        except ValidationError as error:
            raise HTTPException(422, f"Not saved: {explain(error)}") from error
        return JSONResponse(
            await run_in_threadpool(handle, request.state.person, sent), headers={"Cache-Control": "no-store"}
        )

    return endpoint
