"""Starting the workspace's own server."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import Timeout

from curation_app.label_studio.home import Login, home_of, media_root, read_login, serving_lock, write_login
from curation_app.label_studio.install import server_python
from curation_app.ports import comes_up, free_port, is_loopback
from inference.errors import ReelproofError

_START_SECONDS = 600
# Label Studio obeys variables as common as HOST and DEBUG, so it inherits next to nothing.
_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "LD_LIBRARY_PATH", "SYSTEMROOT", "USERPROFILE")


@dataclass(frozen=True)
class OwnServer:
    login: Login
    process: subprocess.Popen[bytes]
    log: Path

    def check(self) -> None:
        if self.process.poll() is not None:
            raise ReelproofError(f"Label Studio stopped. Its own message is in {self.log}")


@contextmanager
def own_server(workspace: Path, host: str, port: int, tell: Callable[[str], None]) -> Iterator[OwnServer]:
    home = home_of(workspace)
    with ExitStack() as stack:
        try:
            stack.enter_context(serving_lock(workspace, 1))
        except Timeout:
            raise ReelproofError("This workspace's Label Studio is already running. Use it, or stop it.") from None
        _free_port(host, port)
        python = server_python(tell)
        port = _free_port(host, port)
        url = f"http://{host}:{port}"
        write_login(workspace, login := replace(read_login(workspace) or Login(url), url=url))
        tell("Starting Label Studio.")
        script, log = Path(__file__).with_name("server_main.py"), home / "server.log"
        process = subprocess.Popen(
            [python, "-I", script, "start", "--no-browser", "--internal-host", host, "--port", str(port)],
            stdin=subprocess.PIPE,
            stdout=stack.enter_context(log.open("wb")),
            stderr=subprocess.STDOUT,
            cwd=home,
            env=_environment(workspace, host, login),
            start_new_session=True,
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        if not comes_up(process, host, port, _START_SECONDS):
            raise ReelproofError(f"Label Studio did not start. Its own message is in {log}")
        yield OwnServer(login, process, log)


def _free_port(host: str, port: int) -> int:
    """`port` if it is free; for 0, any free one. Label Studio would move to another in silence."""
    if ":" in host or not is_loopback(host):
        raise ReelproofError(
            f"This Label Studio is served on IPv4 loopback only, not on {host}. Use --host 127.0.0.1 and an SSH tunnel,"
            " or name your team's server with --url."
        )
    return free_port(host, port)


def _environment(workspace: Path, host: str, login: Login) -> dict[str, str]:
    settings = {
        "BASE_DATA_DIR": str(home_of(workspace) / "data"),
        "USERNAME": login.email,
        "PASSWORD": login.password,
        "USER_TOKEN": login.token,
        "ENABLE_LEGACY_API_TOKEN": "true",
        "DISABLE_SIGNUP_WITHOUT_LINK": "true",
        "ALLOWED_HOSTS": f"{host},localhost,127.0.0.1",
        "LOCAL_FILES_SERVING_ENABLED": "true",
        "LOCAL_FILES_DOCUMENT_ROOT": str(media_root(workspace)),
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "FEATURE_FLAGS_OFFLINE": "true",
        # Its only switch for SQLite's write-ahead log, without which a sync's reading holds up a submit.
        "AZURE_MOUNT_FIX": "true",
    }
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
