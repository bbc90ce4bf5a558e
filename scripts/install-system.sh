#!/bin/sh
# Installs what the system suite needs and this machine lacks: Debian packages, and an S3 server and the official Python client from conda-forge.
set -eu
cd "$(dirname "$0")/.."

missing=""
ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
[ -x /usr/sbin/pgbouncer ] || missing="$missing pgbouncer"
command -v bwrap >/dev/null || missing="$missing bubblewrap"
command -v socat >/dev/null || missing="$missing socat"
[ -x /usr/bin/python3 ] || missing="$missing python3"
[ -x /usr/bin/pip3 ] || missing="$missing python3-pip"
PATH=/usr/local/bin:/usr/bin command -v npm >/dev/null || missing="$missing npm"
command -v openssl >/dev/null || missing="$missing openssl"
command -v chromium-headless-shell >/dev/null || missing="$missing chromium-headless-shell"
command -v git >/dev/null || missing="$missing git"
command -v curl >/dev/null || missing="$missing curl"
command -v script >/dev/null || missing="$missing bsdutils"

if [ -n "$missing" ]; then
  if ! command -v apt-get >/dev/null; then
    echo "The system tests need these Debian packages:$missing. Run them on Debian, or in a container of it." >&2
    exit 1
  fi
  echo "Installing what the system tests need:$missing"
  sudo=""
  [ "$(id -u)" -eq 0 ] || sudo="sudo"
  $sudo apt-get update
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $missing
fi

sh scripts/conda-tool.sh seaweedfs
sh scripts/conda-tool.sh anthropic 'anthropic>=1.4'
