"""`foldwise serve`, and the refusals of all three commands."""

import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.servers import FOLDWISE, environment, eventually, is_running, serving
from tests.service.jobs import assert_right, await_running, slow_job, small_job


def refusal_of(*arguments, path=None, **settings):
    env = environment(**settings) | ({"PATH": path} if path else {})
    done = subprocess.run([FOLDWISE, *arguments], env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    return line


def family(server):
    return psutil.Process(server.popen.pid).children(recursive=True)


def test_each_refusal_to_start_is_one_line_with_the_remedy(server, tmp_path):
    here = {"data_dir": tmp_path, "port": 0}
    assert "in use by another foldwise" in refusal_of("serve", "--data-dir", str(server.data_dir), port=0)
    assert "already in use" in refusal_of("serve", "--port", server.settings["port"], data_dir=tmp_path)
    assert "FOLDWISE_API_KEYS" in refusal_of("serve", "--host", "0.0.0.0", **here)
    assert "FOLDWISE_API_KEYS" in refusal_of(
        "api", host="0.0.0.0", api_keys=" , ", redis_url=f"unix://{tmp_path}/r", **here
    )
    assert "install redis-server" in refusal_of("serve", path=str(tmp_path), **here)
    assert "FOLDWISE_REDIS_URL" in refusal_of("worker", **here)
    assert "FOLDWISE_WORKERS" in refusal_of("serve", "--workers", "0", **here)
    assert "FOLDWISE_WEBHOOK_SECRET" in refusal_of("serve", webhook_hosts="127.0.0.1", **here)


def test_only_the_api_has_a_port(server):
    ports = {c.laddr for process in family(server) for c in process.net_connections() if c.status == "LISTEN"}
    assert ports == {("127.0.0.1", int(server.settings["port"]))}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends the parts of a killed supervisor")
def test_a_job_outlives_a_killed_supervisor_then_ctrl_c_then_a_backup(tmp_path):
    data_dir = tmp_path / ("a name too long for a socket, ä " * 4)
    with serving(data_dir, workers=1, lease_seconds=2, shutdown_seconds=0) as server:
        api = server.api
        first = api.job(api.submit(small_job()), wait=30)
        second, processes = await_running(api, api.submit(body := slow_job(1))), family(server)
        server.kill()
        eventually(lambda: not any(map(is_running, processes)))
        server.start()
        eventually(api.is_ready)
        await_running(api, second, attempt=2)

        third, processes = api.submit(small_job(), **{"Idempotency-Key": "third"}), family(server)
        server.popen.send_signal(signal.SIGINT)
        assert server.popen.wait(30) == 0
        assert not any(map(is_running, processes))
        assert "Traceback" not in server.output()

    # The manual's backup and restore.
    restored = tmp_path / "restored"
    restored.mkdir()
    subprocess.run(["tar", "-czf", tmp_path / "backup.tgz", "-C", data_dir, "redis", "files"], check=True)
    shutil.rmtree(data_dir)
    subprocess.run(["tar", "-xzf", tmp_path / "backup.tgz", "-C", restored], check=True)
    with serving(restored) as server:
        for job, submitted in ((first, small_job()), (second, body), (third, small_job())):
            assert_right(server.api.result(job), submitted)
        assert server.api.submit(small_job(), **{"Idempotency-Key": "third"})["id"] == third["id"]
