#!/bin/sh
# Installs a conda-forge package that the tests need into .tools/NAME, unless it is there. Usage: conda-tool.sh NAME [SPEC]
set -eu
cd "$(dirname "$0")/.."

[ -d ".tools/$1/bin" ] && exit 0
if ! command -v micromamba >/dev/null; then
  echo "The tests need $1 from conda-forge. Install micromamba (https://mamba.readthedocs.io), then run this again." >&2
  exit 1
fi
micromamba create --yes --quiet --prefix "$PWD/.tools/$1" --override-channels --channel conda-forge "${2:-$1}"
