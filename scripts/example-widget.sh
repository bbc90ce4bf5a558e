#!/bin/sh
# From a fresh clone to the running support widget. Arguments go to its server. Set SKIP_BUILD=1 if dist/ is current.
set -eu
cd "$(dirname "$0")/.."

sh scripts/install.sh
[ -n "${SKIP_BUILD:-}" ] || npm run --silent build
node_modules/.bin/vite build --config examples/support-widget/vite.config.js
exec node examples/support-widget/server.js "$@"
