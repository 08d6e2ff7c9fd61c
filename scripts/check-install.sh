#!/usr/bin/env bash
# Install foldwise in a clean environment outside the checkout, serve from there, and run the example job.
# Usage: scripts/check-install.sh WHEEL_OR_URL
set -euo pipefail

example=$(cd "$(dirname "$0")/.." && pwd)/examples/tecator.json
scratch=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT

uv venv --quiet --no-project --python ">=3.11" "$scratch/venv"
uv pip install --quiet --python "$scratch/venv" "$1"
cd "$scratch"
port=$(venv/bin/python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
venv/bin/foldwise serve --port "$port" --data-dir data --workers 1 &

venv/bin/python - "http://127.0.0.1:$port" "$example" <<'PYTHON'
import contextlib, json, pathlib, sys, time

import httpx

api = httpx.Client(base_url=sys.argv[1], headers={"Prefer": "wait=60"}, timeout=70, trust_env=False)
for _ in range(240):
    with contextlib.suppress(httpx.TransportError):
        if api.get("/readyz").is_success:
            break
    time.sleep(0.25)
job = api.post("/v1/jobs", json=json.loads(pathlib.Path(sys.argv[2]).read_text())).raise_for_status().json()
result = api.get(f"/v1/jobs/{job['id']}/result").raise_for_status().json()
lowest = min(result["rmsecv"][0])
assert 2 < lowest < 3, lowest
# These need the templates and static files that a wheel could leave out.
for path in ("/docs", f"/v1/jobs/{job['id']}/plot", f"/v1/jobs/{job['id']}/report"):
    api.get(path).raise_for_status()
print(f"The installed foldwise served the example: lowest RMSECV {lowest:.4f}")
PYTHON
