"""Where a webhook may go. The service asks at submission, and the worker again at each delivery."""

import httpx

from foldwise.spec.errors import InputError, quote
from foldwise.spec.settings import Settings

MAX_URL_LENGTH = 2000
_DEFAULT_PORTS = {"http": 80, "https": 443}


def allowed_url(value: object, settings: Settings) -> str:
    """The URL as the HTTP client reads it, or an `InputError`."""
    try:
        url = httpx.URL(value if isinstance(value, str) and len(value) <= MAX_URL_LENGTH else "")
        host = url.raw_host.decode()
    except (httpx.InvalidURL, ValueError):
        url, host = httpx.URL(), ""
    if url.scheme not in _DEFAULT_PORTS or not host or url.userinfo or not 0 <= (url.port or 0) <= 65535:
        message = f"webhook must be an http or https URL of at most {MAX_URL_LENGTH} characters, with no user name."
        raise InputError("invalid_value", message, field="webhook")
    name = f"[{host}]" if ":" in host else host
    address = f"{name}:{url.port or _DEFAULT_PORTS[url.scheme]}"
    if not {name, address} & {listed.lower() for listed in settings.webhook_hosts}:
        message = f"webhook goes to {quote(address)}, which the operator has not listed in FOLDWISE_WEBHOOK_HOSTS."
        raise InputError("webhook_not_allowed", message, field="webhook")
    return str(url)
