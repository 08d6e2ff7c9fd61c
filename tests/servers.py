"""Real servers for tests and benchmarks: `foldwise serve`, or its parts one by one. All listen on loopback."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from redis import Redis, RedisError

from foldwise.cli.parts import redis_command

FOLDWISE = shutil.which("foldwise", path=Path(sys.executable).parent)


def eventually(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.03)
    return value


def environment(**settings):
    """Only the given settings, whatever the developer's shell holds."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("FOLDWISE_")}
    return inherited | {f"FOLDWISE_{name.upper()}": str(value) for name, value in settings.items()}


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Process:
    """A command whose output goes to a file. It can be killed and started again."""

    def __init__(self, command, log, **settings):
        self.command, self.log, self.settings = command, log, settings
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(self.command, env=environment(**self.settings), stdout=log, stderr=log)

    def children(self):
        return [child for child in psutil.Process(self.popen.pid).children() if is_running(child)]

    def output(self):
        return self.log.read_text()

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        self.popen.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(20)
        self.kill()


class Api(httpx.Client):
    """A client for one server, with short cuts."""

    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)

    def submit(self, body, **headers):
        response = self.post("/v1/jobs", json=body, headers=headers)
        assert response.status_code == 202, response.text
        return response.json()

    def job(self, job, wait=0):
        return self.get(job["links"]["self"], headers={"Prefer": f"wait={wait}"}).raise_for_status().json()

    def result(self, job, **params):
        response = self.get(job["links"]["result"], params=params, headers={"Prefer": "wait=100"})
        assert response.status_code == 200, response.text
        return response.json()

    def run(self, body):
        return self.result(self.submit(body))

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.get("/readyz").is_success
        return False


class Server(Process):
    """`foldwise serve` or `foldwise api` on a free port, which it keeps if started again."""

    def __init__(self, subcommand, log, **settings):
        super().__init__([FOLDWISE, subcommand], log, port=0, **settings)
        self.data_dir = Path(settings["data_dir"])

    def await_address(self):
        def address():
            assert self.popen.poll() is None, self.output()
            return re.search(r"http://127\.0\.0\.1:(\d+)", self.output())

        self.url, self.settings["port"] = eventually(address, 90).group(0, 1)

    def part(self, name):
        """The process of `foldwise serve` whose command holds `name`: foldwise_service, foldwise_worker or -server."""
        return eventually(lambda: [child for child in self.children() if name in " ".join(child.cmdline())])[0]

    def files(self):
        return {path.name for path in (self.data_dir / "files").rglob("*") if path.is_file()}


@contextmanager
def serving(data_dir=None, **settings):
    """A ready `foldwise serve`. Keywords are settings, such as api_keys="a,b". `.api` is a keyless client."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        settings = {"workers": 2, "data_dir": data_dir or Path(folder, "data"), **settings}
        server = Server("serve", Path(folder, "serve.log"), **settings)
        stack.callback(server.stop)
        server.await_address()
        server.api = stack.enter_context(Api(server.url))
        eventually(server.api.is_ready, 60)
        yield server


class Cluster(ExitStack):
    """One Redis and one data directory, to which separate APIs and workers are added."""

    def __init__(self, **settings):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        socket = self.folder / "redis.sock"
        self.settings = {"data_dir": self.folder / "data", "redis_url": f"unix://{socket}", "workers": 1, **settings}
        self.processes = []
        self.redis_server = self._keep(Process(redis_command(self.folder, socket), self._next_log()))
        self.redis = self.enter_context(Redis.from_url(f"unix://{socket}", decode_responses=True))
        eventually(self.redis_answers)

    def redis_answers(self):
        with suppress(RedisError):
            return self.redis.ping()
        return False

    def add_api(self, **settings):
        server = self._keep(Server("api", self._next_log(), **self.settings | settings))
        server.await_address()
        server.api = self.enter_context(Api(server.url))
        return server

    def add_worker(self, **settings):
        return self._keep(Process([FOLDWISE, "worker"], self._next_log(), **self.settings | settings))

    def _next_log(self):
        return self.folder / f"{len(self.processes)}.log"

    def _keep(self, process):
        self.processes.append(process)
        self.callback(process.kill)
        return process
