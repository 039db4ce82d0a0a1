"""Reading a request's body."""

from starlette.exceptions import HTTPException
from starlette.requests import Request

_LIMIT = 256 * 1024


async def body_of(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LIMIT:
            raise HTTPException(413, f"A request may hold {_LIMIT // 1024} kB.")
    return body
