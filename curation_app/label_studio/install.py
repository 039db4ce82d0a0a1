"""Label Studio's own environment. Its pins cannot be met beside ours."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from inference.cache import cache_folder
from inference.errors import ReelproofError
from inference.whole_files import whole

VERSION = "1.23.2"


def server_python(tell: Callable[[str], None]) -> Path:
    """The interpreter that has the server, which is installed if it is absent."""
    folder = cache_folder().resolve() / "label-studio" / f"{VERSION}-{sys.implementation.cache_tag}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not folder.exists():
            tell(f"Installing Label Studio {VERSION} in {folder}. It takes about 800 MB, and is done once.")
            with whole(folder) as part:
                _install(part)
    if not _python(folder).exists():
        raise ReelproofError(f"The Python that Label Studio was installed for is gone. Delete {folder} and try again.")
    return _python(folder)


def _python(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def _install(folder: Path) -> None:
    def run(python: Path | str, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([python, "-I", "-m", *arguments], capture_output=True, text=True)

    python, server = _python(folder), f"label-studio=={VERSION}"
    if (done := run(sys.executable, "venv", str(folder))).returncode == 0:
        # uv is many times faster, but would go past an index that pip has been told to use.
        own_index = ".index-url=" in run(python, "pip", "config", "list").stdout
        quick = not own_index and run(python, "pip", "install", "uv").returncode == 0
        if (
            quick
            and run(python, "uv", "--no-config", "pip", "install", "--python", str(python), server).returncode == 0
        ):
            return
        done = run(python, "pip", "install", "--no-compile", server)
    if done.returncode:
        cause = "\n".join((done.stderr or done.stdout).strip().splitlines()[-5:])
        raise ReelproofError(f"Label Studio could not be installed. Check the network, or use --url.\n{cause}")
