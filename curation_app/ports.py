"""The addresses and ports that our servers listen on."""

import errno
import ipaddress
import socket
import subprocess
import time

from inference.errors import ReelproofError


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def free_port(host: str, port: int) -> int:
    """`port` if it is free; for 0, any free one."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
            return int(trial.getsockname()[1])
    except OSError as error:
        if isinstance(error, socket.gaierror) or error.errno == errno.EADDRNOTAVAIL:
            raise ReelproofError(
                f"{host} is no address of this machine. Try --host 0.0.0.0 for all of them."
            ) from error
        raise ReelproofError(f"Port {port} is in use or not allowed. Choose another with --port.") from error


def comes_up(process: subprocess.Popen[bytes], host: str, port: int, seconds: float) -> bool:
    """Wait for a server to listen. False if it stops or the time runs out first."""
    deadline = time.monotonic() + seconds
    while process.poll() is None and time.monotonic() < deadline:
        try:
            socket.create_connection((host, port), timeout=1).close()
        except OSError:
            time.sleep(0.05)
        else:
            return True
    return False
