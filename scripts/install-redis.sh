#!/bin/sh
# Install a Redis server, unless one, or a Valkey server, is on PATH. The Makefile runs this from the project's root.
set -u

has() { command -v "$1" >/dev/null 2>&1; }

if has redis-server || has valkey-server; then
    exit 0
fi

# conda-forge comes first: it needs no root, and changes nothing outside the checkout.
for conda in micromamba mamba conda; do
    if has "$conda"; then
        echo "No Redis or Valkey server is on PATH: installing redis-server from conda-forge into .tools/redis"
        "$conda" create --yes --quiet --prefix "$PWD/.tools/redis" --override-channels -c conda-forge redis-server && exit 0
    fi
done

if has brew; then
    echo "No Redis or Valkey server is on PATH: installing redis with Homebrew"
    brew install redis && exit 0
fi

if has apt-get; then
    echo "No Redis or Valkey server is on PATH: installing redis-server with apt-get, which needs root"
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq && $sudo apt-get install -y -qq --no-install-recommends redis-server && exit 0
fi

echo "Redis could not be installed. Install Redis or Valkey so that redis-server or valkey-server is on PATH." >&2
exit 1
