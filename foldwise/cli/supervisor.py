"""`foldwise serve`: start the parts, start again any that dies, and stop them in order."""

import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import click
import httpx
from redis import Redis, RedisError

from foldwise.cli.parts import WORKER_COMMAND, address_of, api_command, listen, redis_command
from foldwise.spec.settings import Settings

POLL_SECONDS = 0.05
RESTART_SECONDS = 1
READY_SECONDS = 20
LOCK_SECONDS = 2
MAX_SOCKET_PATH = 100
_PR_SET_PDEATHSIG = 1


@dataclass
class Part:
    name: str
    command: list[str]
    descriptors: tuple[int, ...] = ()

    def start(self) -> None:
        self.started_at = time.monotonic()
        # In a session of its own, a part is spared the terminal's Ctrl-C, and so stops in its turn.
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            pass_fds=self.descriptors,
            start_new_session=True,
            preexec_fn=_die_with_parent,
        )

    def revive(self) -> None:
        if self.process.poll() is not None and time.monotonic() > self.started_at + RESTART_SECONDS:
            click.echo(f"The {self.name} ended with status {self.process.returncode}; starting it again.", err=True)
            self._kill_group()
            self.start()

    def stop(self, patience: float) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        self._kill_group()
        self.process.wait()

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)


def supervise(settings: Settings) -> None:
    stop_signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP.
            signal.signal(number, lambda received, _: stop_signals.append(received))
    data_dir = settings.data_dir.resolve()
    parts: list[Part] = []

    def start(part: Part) -> None:
        part.start()
        parts.append(part)
        stack.callback(part.stop, settings.shutdown_seconds + 5)

    def await_start(is_ready: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + READY_SECONDS
        while not stop_signals and time.monotonic() < deadline:
            for part in parts:
                if part.process.poll() is not None:
                    where = data_dir / "redis" / "redis.log" if part.name == "Redis server" else "the lines above"
                    raise click.ClickException(f"The {part.name} could not start: see {where}.")
            if is_ready():
                return True
            time.sleep(POLL_SECONDS)
        return False

    with ExitStack() as stack:
        lock = stack.enter_context(_locked(data_dir))
        listener = stack.enter_context(listen(settings))
        if settings.redis_url is None:
            socket_path = stack.enter_context(_socket_path(data_dir))
            (data_dir / "redis").mkdir(mode=0o700, exist_ok=True)
            # Redis holds the lock too, so that no second server can ever write to its files.
            start(Part("Redis server", redis_command(data_dir / "redis", socket_path), (lock,)))
            os.environ["FOLDWISE_REDIS_URL"] = f"unix://{socket_path}"
            await_start(lambda: _redis_answers(socket_path))
        start(Part("worker", WORKER_COMMAND))
        start(Part("API", api_command(listener), (listener.fileno(),)))
        address = address_of(listener)
        ready = await_start(lambda: _service_is_ready(address))
        if not stop_signals:
            state = "is ready" if ready else "is not ready (see /readyz)"
            click.echo(f"foldwise {state} at {address} (docs at /docs, data in {data_dir}). Ctrl-C stops it.")
        while not stop_signals:
            for part in parts:
                part.revive()
            time.sleep(POLL_SECONDS)


@contextmanager
def _locked(data_dir: Path) -> Iterator[int]:
    with (data_dir / "serve.lock").open("w") as file:
        # The parts of a server that was just killed may take a moment to go.
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise click.ClickException(
                    f"{data_dir} is in use by another foldwise: stop that one, or choose another --data-dir."
                )
            time.sleep(POLL_SECONDS)
        yield file.fileno()


@contextmanager
def _socket_path(data_dir: Path) -> Iterator[Path]:
    """In the data directory, unless that path is too long for a socket or does not fit in a URL."""
    path = data_dir / "redis.sock"
    if len(bytes(path)) <= MAX_SOCKET_PATH and quote(bytes(path)) == str(path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="foldwise-", dir="/tmp") as folder:
        yield Path(folder, "redis.sock")


def _redis_answers(socket_path: Path) -> bool:
    with suppress(RedisError), Redis.from_url(f"unix://{socket_path}") as redis:
        return bool(redis.ping())
    return False


def _service_is_ready(address: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{address}/readyz", timeout=1, trust_env=False, verify=False).is_success
    return False


def _die_with_parent() -> None:
    """Leave no orphan even if the supervisor is killed outright. Only Linux can promise that."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
