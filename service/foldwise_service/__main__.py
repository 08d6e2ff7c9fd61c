"""`foldwise api` runs this, with the number of a socket that is already listening."""

import socket
import sys
from contextlib import suppress

import uvicorn

from foldwise.jobs.logs import configure_logging
from foldwise.jobs.warmup import warm_up
from foldwise.spec.settings import Settings
from foldwise_service.app import create_app


def main() -> None:
    settings = Settings()
    configure_logging(settings)
    app = create_app(settings, is_stopping=lambda: server.should_exit)
    # Keep-alive outlasts the idle time of clients and proxies, so that they close first and lose no request.
    config = uvicorn.Config(
        app, log_config=None, access_log=False, ws="none", timeout_keep_alive=75, timeout_graceful_shutdown=5
    )
    server: uvicorn.Server = uvicorn.Server(config)
    warm_up(threads=1)
    with suppress(KeyboardInterrupt):
        server.run([socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
