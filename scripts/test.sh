#!/bin/sh
# From a fresh clone on Debian to lint, types and tests. Arguments go to vitest.
set -eu
cd "$(dirname "$0")/.."

missing=""
ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
command -v bwrap >/dev/null || missing="$missing bubblewrap"
command -v socat >/dev/null || missing="$missing socat"
[ -x /usr/bin/python3 ] || missing="$missing python3"
command -v chromium >/dev/null || missing="$missing chromium"
command -v git >/dev/null || missing="$missing git"
command -v curl >/dev/null || missing="$missing curl"

if [ -n "$missing" ]; then
  if ! command -v apt-get >/dev/null; then
    echo "The tests need these Debian packages:$missing. Run them on Debian or Ubuntu, or in a container of one." >&2
    exit 1
  fi
  echo "Installing what the tests need:$missing"
  sudo=""
  [ "$(id -u)" -eq 0 ] || sudo="sudo"
  $sudo apt-get update
  # Nothing before the tests needs these, so they install meanwhile.
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $missing &
  apt=$!
  trap wait EXIT
fi

sh scripts/conda-tool.sh seaweedfs
sh scripts/install.sh
npm run lint
npm run typecheck
[ -z "$missing" ] || wait "$apt"
exec node_modules/.bin/vitest run "$@"
