#!/bin/sh
# From a fresh clone to a running demo. Arguments go to "tenantry demo".
set -eu
cd "$(dirname "$0")/.."

sh scripts/install.sh
npm run --silent build
exec node dist/cli/main.js demo "$@"
