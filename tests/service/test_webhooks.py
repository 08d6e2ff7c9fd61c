"""Webhooks, against a receiver on loopback."""

import base64
import hmac
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.servers import Cluster, eventually
from tests.service.jobs import refusal, slow_job, small_job

SECRET = b"thirty-two bytes of test secret!"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.server.calls.put((self.path, self.headers, body))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def hooked():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        receiver.calls, host = queue.Queue(), f"127.0.0.1:{receiver.server_port}"
        with Cluster(webhook_hosts=host, webhook_secret=f"whsec_{base64.b64encode(SECRET).decode()}") as cluster:
            cluster.worker, cluster.api = cluster.add_worker(), cluster.add_api().api
            cluster.receiver, cluster.host = receiver, host
            yield cluster
        receiver.shutdown()


def next_event(receiver):
    path, headers, body = receiver.calls.get(timeout=40)
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(hmac.digest(SECRET, signed, 'sha256')).decode()}"
    assert path == "/hook"
    return headers["webhook-id"], json.loads(body)


def test_a_cancelled_job_sends_a_signed_event(hooked):
    hooked.receiver.status = 204
    job = hooked.api.submit(slow_job(30) | {"webhook": f"http://{hooked.host}/hook", "metadata": {"batch": 17}})
    hooked.api.post(job["links"]["cancel"])
    _, event = next_event(hooked.receiver)
    assert (event["type"], event["data"]["id"], event["data"]["metadata"]) == (
        "job.cancelled",
        job["id"],
        {"batch": 17},
    )
    eventually(lambda: hooked.api.job(job)["webhook"] == {"status": "delivered", "attempts": 1})


def test_a_redirect_is_not_followed_and_the_retry_survives_a_restart(hooked):
    hooked.receiver.status = 307
    job = hooked.api.submit(small_job(webhook=f"http://{hooked.host}/hook"))
    first = next_event(hooked.receiver)
    eventually(lambda: hooked.api.job(job)["webhook"]["attempts"])
    for process in (hooked.worker, hooked.redis_server):
        process.kill()
    hooked.receiver.status = 200
    for process in (hooked.redis_server, hooked.worker):
        process.start()
    assert next_event(hooked.receiver) == first
    assert first[1]["type"] == "job.succeeded"
    eventually(lambda: hooked.api.job(job)["webhook"]["status"] == "delivered")


def test_only_a_listed_host_and_port_are_accepted(hooked):
    own = hooked.api.base_url.netloc.decode()
    for url in (
        f"http://{own}/hook",
        f"http://{hooked.host}@{own}/",
        f"ftp://{hooked.host}/",
        hooked.host,
        "http://[",
        "",
    ):
        assert refusal(hooked.api.post("/v1/jobs", json=small_job(webhook=url)), 422)["field"] == "webhook"
