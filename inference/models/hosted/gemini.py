"""Gemini, through google-genai. It takes clips with their sound."""

import base64
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from inference.cores import usable_cores
from inference.errors import ModelError
from inference.models.chat import Clip, Request
from inference.models.hosted.prices import Usage
from inference.models.hosted.provider import CUT_OFF, EMPTY, RETRIES, Completion, NoReply, Provider

_THINKING_BUDGETS = {"minimal": 128, "low": 1024, "medium": 3000, "high": 6000}
# A file lasts 48 hours, and a batch may take 24 to reach it.
_LIFE_NEEDED = timedelta(hours=25)
_POLL_SECONDS = 1.0
_ENDED = {"SUCCEEDED", "PARTIALLY_SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED"}


class Gemini(Provider):
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    batch_bytes = 18 * 10**6
    thinkers = re.compile(r"gemini-(?!1\.|2\.0)")
    default_media = "clips"

    def connect(self, http: Any) -> None:
        from google import genai
        from google.genai import types

        options = types.HttpOptions(
            base_url=self.hosting.url,
            api_version="v1beta",
            httpx_client=http,
            timeout=round(self.hosting.timeout * 1000),
            retry_options=types.HttpRetryOptions(attempts=RETRIES + 1, initial_delay=0.5, jitter=0.5),
        )
        self._client = genai.Client(api_key=self.api_key(), vertexai=False, http_options=options)
        self._uploads: dict[Clip, Any] = {}
        self._uploading: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._cutting = threading.Semaphore(usable_cores())

    def fatal(self, status: int, body: str) -> str | None:
        # A bad key is a 400 here, and a 403 may be about one file only.
        if (
            status == 401
            or re.search("API_KEY_|API key (?:not valid|expired)", body)
            or (status == 403 and "File" not in body)
        ):
            return f"The API key was refused. Check {self.hosting.api_key_variable or self.key_variables[0]}."
        if status == 429 and re.search(r"PerDay|limit: 0\b|spending cap|credits are depleted", body):
            return "The account's quota is spent. Raise it or wait until it renews, and run this again."
        if status == 404 or ("FAILED_PRECONDITION" in body and "File" not in body):
            return "The model was not found, or this account may not use it. Check its name."
        return None

    def retry_delay(self, body: str) -> float | None:
        return float(delay[1]) if (delay := re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body)) else None

    def prepare(self, request: Request, room: int) -> dict[str, Any]:
        parts: list[dict[str, Any]] = [
            {"file_data": {"file_uri": self._uploaded(clip).uri, "mime_type": "video/mp4"}} for clip in request.clips
        ]
        for frame in request.frames:
            parts += [{"text": label}] if (label := request.label_of(frame)) else []
            parts.append({"inline_data": {"mime_type": "image/jpeg", "data": base64.b64encode(frame.jpeg).decode()}})
        config: dict[str, Any] = {"max_output_tokens": room, "system_instruction": request.system or None}
        if not self.reasons:
            config["temperature"] = 0
        elif effort := self.hosting.reasoning_effort:
            by_budget = self.model.startswith("gemini-2.5")
            config["thinking_config"] = (
                {"thinking_budget": _THINKING_BUDGETS[effort]} if by_budget else {"thinking_level": effort.upper()}
            )
        if request.schema:
            config |= {
                "response_mime_type": "application/json",
                "response_json_schema": request.schema.model_json_schema(),
            }
        return {"contents": [{"role": "user", "parts": [*parts, {"text": request.text}]}], "config": config}

    def complete(self, call: dict[str, Any]) -> Completion:
        config: Any = call["config"] | {"automatic_function_calling": {"disable": True}}
        with self._errors():
            return _completion(
                self._client.models.generate_content(model=self.model, contents=call["contents"], config=config)
            )

    def submit(self, calls: Mapping[str, Any]) -> str:
        with self._errors():
            source = [call | {"metadata": {"key": key}} for key, call in calls.items()]
            return str(self._client.batches.create(model=self.model, src=source).name)

    def collect(self, batch: str) -> dict[str, Completion] | None:
        with self._errors():
            job = self._client.batches.get(name=batch)
        if job.state is None or job.state.name.removeprefix("JOB_STATE_") not in _ENDED:
            return None
        rows = (job.dest and job.dest.inlined_responses) or []
        return {row.metadata["key"]: _completion(row.response) for row in rows if row.response and row.metadata}

    def forget(self, sha256: str | None = None) -> None:
        for clip in [clip for clip in list(self._uploads) if sha256 in (None, clip.sha256)]:
            with suppress(NoReply, ModelError), self._errors():
                self._client.files.delete(name=self._uploads.pop(clip).name)

    def _uploaded(self, clip: Clip) -> Any:
        """A file is named for its content, so a resumed run finds the one that it had uploaded."""
        name = f"files/reelproof-{clip.digest}"
        with self._uploading[name], self._errors():
            file = self._uploads.get(clip) or self._existing(name)
            if file and (file.state.name == "FAILED" or _expiring(file)):
                with suppress(NoReply), self._errors():
                    self._client.files.delete(name=name)
                file = None
            self._uploads[clip] = file = file or self._upload(clip, name)
            deadline = time.monotonic() + self.hosting.timeout
            while file.state.name == "PROCESSING" and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
                self._uploads[clip] = file = self._client.files.get(name=name)
            if file.state.name != "ACTIVE":
                raise NoReply(f"Gemini could not process a clip; it is {file.state.name.lower()}")
            return file

    def _existing(self, name: str) -> Any:
        from google.genai.errors import ClientError

        with suppress(ClientError):
            return self._client.files.get(name=name)

    def _upload(self, clip: Clip, name: str) -> Any:
        from inference.video.playable import write_clip

        with TemporaryDirectory() as scratch:
            with self._cutting:
                write_clip(clip.video, clip.span, path := Path(scratch) / "clip.mp4")
            return self._client.files.upload(file=path, config={"name": name, "mime_type": "video/mp4"})

    @contextmanager
    def _errors(self) -> Iterator[None]:
        import httpx2
        from google.genai.errors import APIError

        try:
            yield
        except httpx2.ConnectError:
            raise ModelError("Gemini cannot be reached. Check the connection.") from None
        except (APIError, httpx2.HTTPError, ValueError, KeyError) as error:
            raise NoReply(self.scrubbed(getattr(error, "message", None) or repr(error))) from None


def _expiring(file: Any) -> bool:
    return bool(file.expiration_time and file.expiration_time < datetime.now(UTC) + _LIFE_NEEDED)


def _completion(response: Any) -> Completion:
    candidate = (response.candidates or [None])[0]
    parts = (candidate and candidate.content and candidate.content.parts) or []
    text = "".join(part.text or "" for part in parts if not part.thought)
    finish = candidate.finish_reason.name if candidate and candidate.finish_reason else "STOP"
    blocked = response.prompt_feedback and response.prompt_feedback.block_reason
    failures = {
        f"a safety filter blocked the request ({blocked and blocked.name})": blocked,
        CUT_OFF: finish == "MAX_TOKENS",
        f"the reply was withheld ({finish})": finish != "STOP",
        EMPTY: not text.strip(),
    }
    usage = None
    if (counts := response.usage_metadata) and counts.prompt_token_count:
        audio = sum(each.token_count or 0 for each in counts.prompt_tokens_details or () if each.modality == "AUDIO")
        usage = Usage(
            counts.prompt_token_count, (counts.candidates_token_count or 0) + (counts.thoughts_token_count or 0), audio
        )
    return Completion(text, next((cause for cause, holds in failures.items() if holds), None), usage)
