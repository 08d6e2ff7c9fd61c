"""The client when answers are lost or refused on the way to a real service."""

import httpx
import pytest

from foldwise import Client, InputError
from foldwise.client import ServiceError
from tests.reference_data import EXAMPLES, dataset

TECATOR = dataset("tecator")


@pytest.fixture
def mishaps(monkeypatch):
    """What befalls the next requests, one each: an error before sending, "lost" after it, or another's answer."""
    queue, send = [], httpx.HTTPTransport.handle_request

    def unreliable(transport, request):
        mishap = queue.pop(0) if queue else None
        if isinstance(mishap, Exception):
            raise mishap
        if isinstance(mishap, httpx.Response):
            return mishap
        response = send(transport, request)
        if mishap == "lost":
            response.read()
            raise httpx.ReadError("lost")
        return response

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", unreliable)
    monkeypatch.setattr("foldwise.client.sleep", lambda _: None)
    return queue


def test_a_submission_that_is_sent_again_makes_one_job(server, mishaps):
    client = Client(server.url)
    mishaps += ["lost", httpx.Response(503, headers={"Retry-After": "2"}), "lost"]
    job = client.submit(TECATOR.x, TECATOR.y, ncomp=2, metadata={"test": "retries"})
    assert [each.id for each in client.jobs() if each.metadata == job.metadata] == [job.id]
    mishaps.append("lost")
    client.delete(job)
    assert job.id not in [each.id for each in client.jobs()]


def test_an_upload_that_may_have_arrived_is_not_sent_again(server, mishaps):
    mishaps += [httpx.ConnectError("refused"), httpx.ReadError("lost"), "not reached"]
    with pytest.raises(ServiceError, match="lost"):
        Client(server.url).upload(EXAMPLES / "tecator.csv")
    assert mishaps == ["not reached"]


def test_an_address_that_never_answered_is_given_up_early(server, mishaps):
    mishaps += [httpx.ConnectError("refused")] * 10
    with pytest.raises(ServiceError, match="Is foldwise running"):
        Client(server.url).job("1")
    assert len(mishaps) == 6


def test_another_program_or_no_url_is_said_to_be_so(server, mishaps):
    mishaps.append(httpx.Response(200, text="<html>"))
    with pytest.raises(ServiceError, match="Check the URL"):
        Client(server.url).job("1")
    with pytest.raises(InputError, match="http://HOST"):
        Client("no scheme")
