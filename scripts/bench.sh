#!/bin/sh
# Runs the benchmark. Arguments name its parts; with none, all run. It needs what "npm run test:system" installs.
set -eu
cd "$(dirname "$0")/.."

sh scripts/install.sh
[ -d .tools/peer/node_modules ] ||
  npm install --prefix .tools/peer --no-save --ignore-scripts sandbox-agent@0.4.2 @agentclientprotocol/claude-agent-acp@0.49.0
chmod +x .tools/peer/node_modules/@sandbox-agent/cli-*/bin/sandbox-agent
node_modules/.bin/tsc
exec node_modules/.bin/jiti bench/main.ts "$@"
