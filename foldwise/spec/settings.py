"""How the service is set up. Each field is the environment variable FOLDWISE_<NAME>."""

import base64
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from foldwise.spec.limits import JobLimits

Queue = Literal["short", "long"]
QUEUES: tuple[Queue, ...] = ("short", "long")
MIN_SECRET_BYTES = 16


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_Commas = BeforeValidator(_split_commas)


class Settings(BaseSettings, JobLimits):
    """docs/operations.md describes each of these."""

    model_config = SettingsConfigDict(env_prefix="FOLDWISE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    data_dir: Path = Path("foldwise-data")
    redis_url: SecretStr | None = None
    api_keys: Annotated[list[SecretStr], NoDecode, _Commas] = []
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"

    workers: PositiveInt = Field(default_factory=lambda: min(_cores(), 8))
    threads: PositiveInt = 1
    queues: Annotated[list[Queue], NoDecode, _Commas, Field(min_length=1)] = list(QUEUES)
    short_job_seconds: PositiveFloat = 0.5
    job_timeout_seconds: PositiveFloat = 6 * 3600
    lease_seconds: Annotated[float, Field(ge=2)] = 10
    shutdown_seconds: Annotated[float, Field(ge=0)] = 3
    retention_days: PositiveFloat | None = None
    stray_seconds: PositiveFloat = 3600

    max_body_bytes: PositiveInt = 4 * 10**9
    max_request_bytes: PositiveInt = 64 * 10**6
    max_metadata_bytes: PositiveInt = 64_000
    max_depth: Annotated[int, Field(ge=8, le=200)] = 32
    max_queued_jobs: PositiveInt = 10_000
    min_free_bytes: NonNegativeInt = 100 * 10**6

    webhook_hosts: Annotated[list[str], NoDecode, _Commas] = []
    webhook_secret: SecretStr | None = None

    @model_validator(mode="after")
    def _secrets_are_usable(self) -> Self:
        if self.redis_url and not self.redis_url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("FOLDWISE_REDIS_URL must start with redis://, rediss:// or unix://")
        if self.webhook_hosts and len(self.webhook_key()) < MIN_SECRET_BYTES:
            raise ValueError(
                f"FOLDWISE_WEBHOOK_HOSTS needs FOLDWISE_WEBHOOK_SECRET: at least {MIN_SECRET_BYTES} bytes in base64, "
                "such as whsec_$(openssl rand -base64 32)"
            )
        return self

    def webhook_key(self) -> bytes:
        """The bytes that sign webhooks; empty if the secret is absent or is not base64."""
        secret = self.webhook_secret.get_secret_value() if self.webhook_secret else ""
        try:
            return base64.b64decode(secret.removeprefix("whsec_") + "==")
        except ValueError:
            return b""
