#!/bin/sh
# Installs the npm dependencies if this is a fresh clone.
set -eu
cd "$(dirname "$0")/.."

[ -x node_modules/.bin/tsc ] || npm ci --include=dev --no-audit --no-fund
