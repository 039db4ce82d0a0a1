"""A loopback server that speaks OpenAI's and Gemini's wire formats, with faults on demand. The paid services cannot run
here, so its replies are scripted."""

import json
import random
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"
WORDS = (
    "anchor bakery cactus dentist engine falcon glacier harp island jacket kettle ladder magnet notebook orchard piano"
    " quarry rocket saddle tunnel violin walrus yacht zipper candle desert feather garage helmet lantern mirror needle"
    " oyster parcel ribbon statue ticket valley whistle barrel compass dragon fountain goblet hammock igloo jungle"
).split()


@dataclass
class Call:
    """One request for a reply, whichever wire it came by."""

    body: dict
    text: str
    form: str | None
    frames: int
    files: list
    room: int
    at: float = field(default_factory=time.monotonic)

    @property
    def identity(self):
        return json.dumps(self.body, sort_keys=True)

    def data(self):
        return [json.loads(line) for line in self.text.split("\n") if line.startswith("{")]


@dataclass
class Fault:
    """An error `status`, a `delay`, a reply that `ends` badly ("length", "refusal" or "filter"), or another `text`."""

    status: int = 200
    error: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    delay: float = 0
    ends: str | None = None
    text: str | None = None


def scripted(call):
    """Keys begin with "Right" and shortcuts with "Lured". A question with "obvious" in it can be answered blind."""
    chance = random.Random(call.identity if call.form == "EventDescription" else call.text)
    ids = [record["id"] for record in call.data() if "id" in record]

    def question():
        thing, place, other = chance.sample(WORDS, 3)
        return {
            "evidence_events": [ids[0], chance.choice(ids[2:] or ids)],
            "reason": "It is shown.",
            "question": f"{thing.title()} {place} {other}?",
            "answer": f"Right {chance.choice(WORDS)}",
        }

    wrong = {
        "shortcut_type": "visual",
        "shortcut_event": ids[1] if ids[1:] else None,
        "rationale": "It looks alike.",
        "shortcut_option": "Lured away",
        "other_options": ["Wrong first", "Wrong again"],
    }
    if call.form == "Judgement":
        [key] = [letter for letter, option in call.data()[-1]["options"].items() if option.startswith("Right")]
        return json.dumps({"reasoning": "So.", "proved_option": key, "true_options": [key], "equivalent_options": []})
    if call.form:
        count = int((re.search(r"up to (\d+) questions", call.text) or [0, 0])[1])
        replies = {
            "EventDescription": lambda: {"filler": False, "description": f"A {chance.choice(WORDS)} is shown."},
            "Summary": lambda: {"summary": "Things happen.", "key_events": ids[:3]},
            "Questions": lambda: {"questions": [question() for _ in range(count)]},
            "Distractors": lambda: wrong,
            "Rewrite": lambda: question() | wrong,
        }
        return json.dumps(replies[call.form]())
    wanted = "Right" if call.frames > 2 or "obvious" in call.text else "Lured" if call.frames else "Nothing"
    return (re.search(rf"^([A-D])\. {wanted}", call.text, re.MULTILINE) or [0, "A"])[1]


class Server(ThreadingHTTPServer):
    daemon_threads, request_queue_size = True, 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fault, self.latency, self.batch_polls = (lambda call: None), 0, 1
        self.calls, self.answered, self.billed, self.uploads = [], [], [], []
        self.files, self.batches = {}, {}
        self.flying = self.most_flying = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that timed out or was killed has hung up, which is no error of ours."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def repeats(self):
        return len(self.answered) - len({call.identity for call in self.answered})

    def answer(self, wire, body):
        call = (openai_call if wire == "openai" else gemini_call)(body)
        with self.lock:
            self.calls.append(call)
            fault = self.fault(call) or Fault()
            self.flying += 1
            self.most_flying = max(self.most_flying, self.flying)
        time.sleep(self.latency + fault.delay)
        with self.lock:
            self.flying -= 1
        if any(self.files.get(name, {}).get("state") != "ACTIVE" for name in call.files):
            return 403, {"error": {"code": 403, "message": "You do not have permission to access the File"}}, {}
        if fault.status != 200:
            return fault.status, {"error": {"code": fault.status, "message": "It failed."} | fault.error}, fault.headers
        text = scripted(call) if fault.text is None else fault.text
        text = text[: len(text) // 2] if fault.ends == "length" else text
        usage = len(call.text) // 4 + 85 * call.frames + 1, call.room if fault.ends == "length" else len(text) // 4 + 1
        self.billed.append(usage)
        self.answered += [] if fault.delay else [call]
        return 200, (openai_reply if wire == "openai" else gemini_reply)(text, fault.ends, *usage), {}


def openai_call(body):
    content = body["messages"][-1]["content"]
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    form = body.get("response_format", {}).get("json_schema", {}).get("name")
    frames = sum(part["type"] == "image_url" for part in parts)
    return Call(body, parts[-1]["text"], form, frames, [], body.get("max_completion_tokens") or body["max_tokens"])


def gemini_call(body):
    parts, config = body["contents"][-1]["parts"], body["generationConfig"]
    files = [uri for part in parts for name, uri in part.get("fileData", {}).items() if name in ("fileUri", "file_uri")]
    frames, form = sum("inlineData" in part for part in parts), config.get("responseJsonSchema", {}).get("title")
    return Call(
        body, parts[-1]["text"], form, frames, [uri.split("v1beta/")[1] for uri in files], config["maxOutputTokens"]
    )


def openai_reply(text, ends, tokens_in, tokens_out):
    message = (
        {"role": "assistant", "content": None, "refusal": "I cannot."}
        if ends == "refusal"
        else {"role": "assistant", "content": text}
    )
    choice = {
        "index": 0,
        "message": message,
        "finish_reason": {"length": "length", "filter": "content_filter"}.get(ends, "stop"),
    }
    usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [choice],
        "usage": usage,
    }


def gemini_reply(text, ends, tokens_in, tokens_out):
    usage = {
        "usageMetadata": {
            "promptTokenCount": tokens_in,
            "candidatesTokenCount": 1,
            "thoughtsTokenCount": tokens_out - 1,
        }
    }
    if ends == "filter":
        return usage | {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
    if ends:
        return usage | {
            "candidates": [
                {"content": {"role": "model"}, "finishReason": "MAX_TOKENS" if ends == "length" else "SAFETY"}
            ]
        }
    parts = [{"text": "Let me think.", "thought": True}, {"text": text}]
    return usage | {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        given = self.headers.get("x-goog-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")
        route = self.openai if self.path.startswith("/v1/") else self.gemini
        if given == KEY or self.path.startswith("/resume/"):
            status, body, headers = route(f"{self.command} {self.path}", data)
        elif route == self.openai:
            status, body, headers = (
                401,
                {"error": {"message": f"Incorrect API key provided: {given}.", "code": "invalid_api_key"}},
                {},
            )
        else:
            status, body, headers = (
                400,
                {"error": {"code": 400, "message": "API key not valid. Please pass a valid API key."}},
                {},
            )
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json", "Content-Length": len(payload)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_DELETE = do_POST

    def start_batch(self, wire, bodies):
        name = f"batch{len(self.server.batches)}"
        self.server.batches[name] = {
            "polls": 0,
            "rows": {key: self.server.answer(wire, body) for key, body in bodies.items()},
        }
        return name

    def poll_batch(self, name):
        """Its rows, once it has ended."""
        batch = self.server.batches[name]
        batch["polls"] += 1
        return batch["rows"] if batch["polls"] > self.server.batch_polls else None

    def openai(self, line, data):
        files, name = self.server.files, line.removesuffix("/content").split("/")[-1]
        if line == "POST /v1/chat/completions":
            return self.server.answer("openai", json.loads(data))
        if line == "POST /v1/files":
            self.server.uploads.append(data)
            files[name := f"file-{len(self.server.uploads)}"] = [
                json.loads(row) for row in re.findall(rb'\{"custom_id".*\}', data)
            ]
            return 200, {"id": name}, {}
        if line == "POST /v1/batches":
            source = json.loads(data)["input_file_id"]
            name = self.start_batch("openai", {row["custom_id"]: row["body"] for row in files[source]})
            self.server.batches[name]["source"] = source
            return 200, {"id": name, "status": "validating"}, {}
        if line.startswith("GET /v1/batches/"):
            done = (
                {"status": "completed", "output_file_id": name} if self.poll_batch(name) else {"status": "in_progress"}
            )
            return 200, {"id": name, "input_file_id": self.server.batches[name]["source"]} | done, {}
        if line.startswith("GET /v1/files/"):
            rows = self.server.batches[name]["rows"].items()
            lines = [
                {"custom_id": key, "response": {"status_code": status, "body": body}} for key, (status, body, _) in rows
            ]
            return 200, "\n".join(map(json.dumps, reversed(lines))).encode(), {}
        return 200, {"id": name, "deleted": files.pop(name) is not None}, {}

    def gemini(self, line, data):
        files, name = self.server.files, line.split("v1beta/")[-1]
        if line.endswith(":generateContent"):
            return self.server.answer("gemini", json.loads(data))
        if line.endswith(":batchGenerateContent"):
            rows = json.loads(data)["batch"]["inputConfig"]["requests"]["requests"]
            return (
                200,
                {
                    "name": "batches/"
                    + self.start_batch("gemini", {row["metadata"]["key"]: row["request"] for row in rows})
                },
                {},
            )
        if name.startswith("batches/"):
            rows = self.poll_batch(name.removeprefix("batches/")) or {}
            replies = [
                {"metadata": {"key": key}} | ({"response": body} if status == 200 else body)
                for key, (status, body, _) in rows.items()
            ]
            state = "BATCH_STATE_SUCCEEDED" if rows else "BATCH_STATE_RUNNING"
            return (
                200,
                {
                    "name": name,
                    "metadata": {"state": state, "output": {"inlinedResponses": {"inlinedResponses": replies}}},
                },
                {},
            )
        if line == "POST /upload/v1beta/files":
            return 200, {}, {"X-Goog-Upload-URL": f"{self.server.url}/resume/v1beta/{json.loads(data)['file']['name']}"}
        if line.startswith("POST /resume/"):
            self.server.uploads.append(data)
            expires = (datetime.now(UTC) + timedelta(hours=48)).isoformat()
            files[name] = {
                "name": name,
                "uri": f"{self.server.url}/v1beta/{name}",
                "state": "PROCESSING",
                "expirationTime": expires,
            }
            return 200, {"file": files[name]}, {"X-Goog-Upload-Status": "final"}
        if name not in files:
            return (
                403,
                {
                    "error": {
                        "code": 403,
                        "message": "You do not have permission to access the File, or it may not exist.",
                    }
                },
                {},
            )
        files[name]["state"] = "ACTIVE"
        return 200, files[name] if self.command == "GET" else {"name": files.pop(name)["name"]}, {}
