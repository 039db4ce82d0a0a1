"""A loopback server that speaks enough of the Hugging Face Hub's API to hold one dataset."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

COMMIT = "c" * 40


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.private, self.files, self.tags, self.commits = None, {}, [], 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, route, body):
        match route:
            case ["api", "repos", "create"]:
                asked = json.loads(body)
                if self.private is None:
                    self.private = asked.get("private", asked.get("visibility") == "private")
                return {"url": f"{self.url}/datasets/team/set"}
            case ["api", "validate-yaml"]:
                return {}
            case ["datasets", "team", "set", "resolve", _, name]:
                return self.files[name]
        match route[4:5]:
            case [] | ["revision"]:
                siblings = [{"rfilename": name} for name in self.files]
                return {"id": "team/set", "private": self.private, "sha": COMMIT, "siblings": siblings}
            case ["refs"]:
                tags = [{"name": tag, "ref": tag, "targetCommit": COMMIT} for tag in self.tags]
                return {"branches": [], "converts": [], "tags": tags}
            case ["tree"]:
                return [{"type": "file", "path": name, "size": 1, "oid": COMMIT} for name in self.files]
            case ["preupload"]:
                plain = {"uploadMode": "regular", "shouldIgnore": False}
                return {"files": [{"path": each["path"]} | plain for each in json.loads(body)["files"]]}
            case ["commit"]:
                added = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
                self.files |= {each["path"]: base64.b64decode(each["content"]) for each in added}
                self.commits += 1
                return {"commitUrl": f"{self.url}/datasets/team/set/commit/{COMMIT}", "commitOid": COMMIT}
            case ["tag"]:
                self.tags.append(json.loads(body)["tag"])
            case ["settings"]:
                asked = json.loads(body)
                self.private = asked.get("private", asked.get("visibility") == "private")
        return {}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answer(urlsplit(self.path).path.strip("/").split("/"), body)
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(200)
        headers = {"Content-Length": len(content), "X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(content).hexdigest()}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content * (self.command != "HEAD"))

    do_GET = do_HEAD = do_POST = do_PUT = respond

    def log_message(self, *_):
        pass
