#!/bin/sh
# From a fresh clone, with nothing but Node, to lint, types and the tests that need no more. Arguments go to vitest.
set -eu
cd "$(dirname "$0")/.."

# The tests build the package, so the install need not.
npm_config_ignore_scripts=true sh scripts/install.sh
npm run lint
npm run typecheck
node_modules/.bin/vitest run --project fast --project embedded "$@"

cat <<'END'
These suites need more than Node, and "npm test" does not run them:

  npm run test:system   PostgreSQL, the sandbox, S3, the console in a browser, and the crash test.
                        It installs what it needs with apt-get and micromamba.
  npm run test:slow     The manual's examples, installs of the package and fleet faults. Run test:system first.
END
