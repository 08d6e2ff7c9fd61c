"""How each part of the service is started."""

import ipaddress
import shutil
import socket
import sys
from pathlib import Path

import click

from foldwise.spec.settings import Settings

# -P keeps a user's own files, in the working directory, from standing in for modules.
WORKER_COMMAND = [sys.executable, "-P", "-m", "foldwise_worker"]


def api_command(listener: socket.socket) -> list[str]:
    return [sys.executable, "-P", "-m", "foldwise_service", str(listener.fileno())]


def redis_command(folder: Path, socket_path: Path) -> list[str]:
    """A Redis with no TCP port, which has synced each write by the time that it answers."""
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    if program is None:
        raise click.ClickException(
            "No redis-server or valkey-server is on PATH: install one (apt install redis-server, brew install redis, "
            "or conda install -c conda-forge redis-server), or set FOLDWISE_REDIS_URL."
        )
    return [
        *(program, "--port", "0", "--unixsocket", str(socket_path), "--unixsocketperm", "700"),
        *("--dir", str(folder), "--appendonly", "yes", "--appendfsync", "always", "--save", ""),
        *("--logfile", "redis.log", "--loglevel", "warning"),
    ]


def listen(settings: Settings) -> socket.socket:
    """The API's socket. It is opened here so that a port in use is one clear line, and outlives a restart."""
    try:
        family, *_, address = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)[0]
        if not settings.api_keys and not ipaddress.ip_address(address[0]).is_loopback:
            raise click.ClickException(
                f"Without keys, foldwise listens on loopback only. Set FOLDWISE_API_KEYS to listen on {settings.host}."
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise click.ClickException(f"Cannot listen on {settings.host}, port {settings.port}: {reason}.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
