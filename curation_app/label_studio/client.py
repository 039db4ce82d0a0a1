"""Calls to a Label Studio server.

They go through the SDK's transport, which knows both kinds of token. Its typed clients take longer to import than a
sync with nothing new takes to run.
"""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx
from label_studio_sdk.core.api_error import ApiError
from label_studio_sdk.core.client_wrapper import SyncClientWrapper

from inference.errors import ReelproofError

Json = dict[str, Any]
_TIMEOUT, _PAGE = 600, 500


class Unreachable(ReelproofError):
    """A later try may work."""


class Declined(ReelproofError):
    """The server understood a call, and would not do it."""


class Absent(Declined):
    """The server has no such thing."""


def where(column: str, operator: str, kind: str, value: object) -> Json:
    return {"filter": f"filter:tasks:{column}", "operator": operator, "type": kind, "value": value}


class Server:
    def __init__(self, url: str, token: str, name: str | None = None) -> None:
        """`name` is what the store knows it by."""
        self.url, self._token = _checked(url), token.strip()
        self.name = name or self.url
        self.clock = datetime.now(UTC)
        """The server's time at its last answer."""
        if not (self._token.isascii() and self._token.isprintable()):
            raise self._bad_token()
        address = urlsplit(self.url)
        local = address.hostname == "localhost" or (address.hostname or "").startswith("127.")
        # Loading certificates is slow, and plain HTTP has no use for them.
        verify = address.scheme == "https"
        # On a connection that is kept open, Label Studio's own web server delays each answer by 40 ms.
        limits = httpx.Limits(max_keepalive_connections=0 if local else 1)
        self._http = httpx.Client(timeout=_TIMEOUT, trust_env=not local, verify=verify, limits=limits)
        try:
            # An import that is tried again could be made twice.
            self._sdk = SyncClientWrapper(
                api_key=self._token, base_url=self.url, timeout=_TIMEOUT, max_retries=0, httpx_client=self._http
            ).httpx_client
        except ApiError:
            raise self._bad_token() from None

    def call(self, method: str, path: str, **options: Any) -> Any:
        try:
            response = self._sdk.request(f"api/{path}", method=method, **options)
        except ApiError as error:
            raise (self._away(error.status_code) if (error.status_code or 0) >= 500 else self._bad_token()) from None
        except httpx.HTTPError as error:
            raise self._away(error) from None
        status = response.status_code
        if status == 401:
            raise self._bad_token()
        if status >= 500 or status == 429:
            raise self._away(f"it answered {status}")
        if status == 413:
            raise Declined("Label Studio takes no upload that large")
        if date := response.headers.get("date"):
            self.clock = parsedate_to_datetime(date)
        try:
            body = None if status == 204 else response.json()
        except ValueError:
            raise ReelproofError(
                f"{self.url} does not answer as Label Studio does. Give --url the address of its first page."
            ) from None
        if status >= 400:
            detail = (body.get("validation_errors") or body.get("detail")) if isinstance(body, dict) else body
            raise (Absent if status == 404 else Declined)(f"Label Studio refused {method} /api/{path}: {detail}")
        return body

    def census(self, project: int) -> tuple[int, Json | None]:
        """How many tasks a project has, and the newest. Adding or deleting any changes one of the two."""
        page = self._page(project, [], "-tasks:id", page_size=1, include="id,data")
        return page["total"], next(iter(page["tasks"]), None)

    def tasks(self, project: int, filters: Sequence[Json], **params: str) -> Iterator[list[Json]]:
        """Pages of tasks. Each goes on from the last one's id, so that changes meanwhile shift nothing."""
        last = 0
        while True:
            after = [*filters, where("id", "greater", "Number", last)]
            page = self._page(project, after, "tasks:id", page_size=_PAGE, **params)
            if page["tasks"]:
                yield page["tasks"]
            if len(page["tasks"]) >= page["total"] or not page["tasks"]:
                return
            last = page["tasks"][-1]["id"]

    def delete_unannotated(self, project: int, ids: Sequence[int]) -> None:
        """The server spares any that has been annotated since we looked."""
        chosen = {
            "selectedItems": {"all": False, "included": list(ids)},
            "filters": {"conjunction": "and", "items": [where("total_annotations", "equal", "Number", 0)]},
        }
        self.call("POST", "dm/actions/", params={"id": "delete_tasks", "project": project}, json=chosen)

    def invite_link(self) -> str:
        return f"{self.url}/user/signup/?token={self.call('GET', 'invite')['token']}"

    def _page(self, project: int, filters: Sequence[Json], ordering: str, **params: object) -> Json:
        query = json.dumps({"filters": {"conjunction": "and", "items": filters}, "ordering": [ordering]})
        page: Json = self.call("GET", "tasks/", params={"project": project, "query": query, **params})
        return page

    def _away(self, cause: object) -> Unreachable:
        return Unreachable(
            f"Label Studio at {self.url} cannot be used: {cause}. Check the address, or start the workspace's own with"
            " `reelproof label-studio serve`."
        )

    def _bad_token(self) -> ReelproofError:
        return ReelproofError(
            f"Label Studio at {self.url} does not accept this token. Copy one from Account & Settings there, and put it"
            " in LABEL_STUDIO_API_KEY."
        )


def _checked(url: str) -> str:
    try:
        address = urlsplit(url)
        sound = address.scheme in {"http", "https"} and address.hostname and address.port != 0
    except ValueError:
        sound = False
    if not sound or "@" in address.netloc or address.query or address.fragment:
        raise ReelproofError("--url must look like https://host or http://host:8080, with no login or query in it.")
    return url.rstrip("/")
