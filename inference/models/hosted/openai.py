"""OpenAI's chat completions, which vLLM, llama.cpp and Ollama speak too."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from inference.errors import ModelError
from inference.models.chat import Request
from inference.models.hosted.prices import Usage
from inference.models.hosted.provider import CUT_OFF, EMPTY, RETRIES, Completion, NoReply, Provider

_ENDPOINT = "/v1/chat/completions"


class OpenAI(Provider):
    key_variables = ("OPENAI_API_KEY",)
    batch_bytes = 150 * 2**20
    thinkers = re.compile(r"(?:o\d|gpt-(?:[5-9]|oss))(?!.*chat)")
    default_media = "frames"

    def connect(self, http: Any) -> None:
        import openai

        self._client = openai.OpenAI(
            api_key=self.api_key(),
            base_url=self.hosting.url,
            http_client=http,
            max_retries=RETRIES,
            timeout=self.hosting.timeout,
        )

    def fatal(self, status: int, body: str) -> str | None:
        if status in (401, 403):
            return f"The API key was refused. Check {self.hosting.api_key_variable or self.key_variables[0]}."
        if status == 402 or re.search("insufficient_quota|billing_hard_limit|billing_not_active", body):
            return "The account's quota is spent. Add credit, and run this again."
        if status == 404:
            return "The model or the address was not found. Check the name, and that a server's URL ends in /v1."
        return None

    def prepare(self, request: Request, room: int) -> dict[str, Any]:
        parts: list[dict[str, Any]] = []
        for frame in request.frames:
            parts += [{"type": "text", "text": label}] if (label := request.label_of(frame)) else []
            url = f"data:image/jpeg;base64,{base64.b64encode(frame.jpeg).decode()}"
            parts.append({"type": "image_url", "image_url": {"url": url, "detail": "low"}})
        content = [*parts, {"type": "text", "text": request.text}] if parts else request.text
        system = [{"role": "system", "content": request.system}] if request.system else []
        call: dict[str, Any] = {"model": self.model, "messages": [*system, {"role": "user", "content": content}]}
        # Reasoning models refuse `max_tokens` and a temperature; some other servers know only `max_tokens`.
        call["max_tokens" if self.hosting.url and not self.reasons else "max_completion_tokens"] = room
        if not self.reasons:
            call["temperature"] = 0
        elif self.hosting.reasoning_effort:
            call["reasoning_effort"] = self.hosting.reasoning_effort
        if request.schema:
            schema = {"name": request.schema.__name__, "schema": request.schema.model_json_schema(), "strict": True}
            call["response_format"] = {"type": "json_schema", "json_schema": schema}
        return call

    def complete(self, call: dict[str, Any]) -> Completion:
        with self._errors():
            return _completion(json.loads(self._client.chat.completions.with_raw_response.create(**call).content))

    def submit(self, calls: Mapping[str, Any]) -> str:
        lines = (
            json.dumps({"custom_id": key, "method": "POST", "url": _ENDPOINT, "body": call})
            for key, call in calls.items()
        )
        with self._errors():
            file = self._client.files.create(file=("calls.jsonl", "\n".join(lines).encode()), purpose="batch")
            return self._client.batches.create(
                input_file_id=file.id, endpoint="/v1/chat/completions", completion_window="24h"
            ).id

    def collect(self, batch: str) -> dict[str, Completion] | None:
        with self._errors():
            job = self._client.batches.retrieve(batch)
            if job.status not in {"completed", "failed", "expired", "cancelled"}:
                return None
            # A batch that expired or was cancelled still holds, and bills, the replies that it finished.
            output = self._client.files.content(job.output_file_id).text if job.output_file_id else ""
            rows = [json.loads(line) for line in output.split("\n") if line.strip()]
        with suppress(NoReply), self._errors():
            self._client.files.delete(job.input_file_id)
        answered = [row for row in rows if (row.get("response") or {}).get("status_code") == 200]
        return {row["custom_id"]: _completion(row["response"]["body"]) for row in answered}

    @contextmanager
    def _errors(self) -> Iterator[None]:
        import httpx2
        import openai

        try:
            yield
        except (openai.OpenAIError, ValueError) as error:
            if isinstance(error.__cause__, httpx2.ConnectError):
                address = self.scrubbed(self._client.base_url)
                raise ModelError(f"{address} cannot be reached. Check the address, and that its server runs.") from None
            raise NoReply(self.scrubbed(error)) from None


def _completion(body: dict[str, Any]) -> Completion:
    choice, counts = (body.get("choices") or [{}])[0], body.get("usage") or {}
    message = choice.get("message") or {}
    text = message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part.get("text", "") for part in text if part.get("type") == "text")
    failures = {
        "the model refused": message.get("refusal"),
        "a safety filter blocked the reply": choice.get("finish_reason") == "content_filter",
        CUT_OFF: choice.get("finish_reason") == "length",
        EMPTY: not text.strip(),
    }
    usage = (
        Usage(counts["prompt_tokens"], counts.get("completion_tokens") or 0) if counts.get("prompt_tokens") else None
    )
    return Completion(text, next((cause for cause, holds in failures.items() if holds), None), usage)
