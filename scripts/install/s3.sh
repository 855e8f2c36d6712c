#!/usr/bin/env bash
# Installs SeaweedFS, the S3 server that the object-store tests start on loopback.
set -euo pipefail

prefix=${LAKEPLAN_CACHE:-$HOME/.cache/lakeplan}/seaweedfs

if [ -x "$prefix/bin/weed" ] || command -v weed >/dev/null; then
  exit 0
elif command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$prefix" -c conda-forge seaweedfs
else
  echo "The S3 tests will be skipped: put SeaweedFS's weed, or micromamba, on PATH." >&2
fi
