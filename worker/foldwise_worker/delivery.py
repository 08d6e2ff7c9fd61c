"""Send the webhooks that are due, signed in the Standard Webhooks scheme. Redis holds the schedule."""

import ssl
from datetime import UTC, datetime

import httpx
import structlog
from pydantic_core import to_json
from standardwebhooks import Webhook

from foldwise.jobs.records import Record, Records
from foldwise.jobs.webhooks import allowed_url
from foldwise.spec.errors import InputError
from foldwise.spec.settings import Settings

TIMEOUT_SECONDS = 10
RETRY_SECONDS = (1, 2, 5, 15, 60, 300, 1800, 7200, 18000, 36000, 36000)
log = structlog.get_logger()


def deliver_due(records: Records) -> None:
    while record := records.take_webhook(hold_seconds=2 * TIMEOUT_SECONDS):
        job = record.job
        earlier = job.webhook.attempts if job.webhook else 0
        answer = _send(record, records.settings)
        if isinstance(answer, int) and httpx.codes.is_success(answer):
            records.settle_webhook(job.id, "delivered", earlier + 1)
        elif earlier < len(RETRY_SECONDS):
            records.settle_webhook(job.id, "pending", earlier + 1, RETRY_SECONDS[earlier])
        else:
            records.settle_webhook(job.id, "failed", earlier + 1)
        log.info("webhook_tried", job_id=job.id, request_id=record.request_id, attempt=earlier + 1, answer=answer)


def _send(record: Record, settings: Settings) -> int | str:
    """The receiver's status code, or the name of what kept it from answering."""
    job, now = record.job, datetime.now(UTC)
    data = job.model_dump(exclude={"webhook"})
    body = to_json({"type": f"job.{job.status}", "timestamp": job.finished_at, "data": data})
    message_id = f"msg_{job.id}"
    try:
        url = allowed_url(record.webhook, settings)
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(settings.webhook_key()).sign(message_id, now, body),
        }
        with (
            httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=False, verify=ssl.create_default_context()) as client,
            client.stream("POST", url, content=body, headers=headers, follow_redirects=False) as response,
        ):
            return response.status_code
    except (InputError, httpx.HTTPError) as error:
        return type(error).__name__
