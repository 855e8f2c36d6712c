#!/usr/bin/env bash
# Installs the Python packages that tests and benchmarks use, in $LAKEPLAN_CACHE/venv.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
venv=${LAKEPLAN_CACHE:-$HOME/.cache/lakeplan}/venv
wanted=$root/tests/requirements.txt

cmp -s "$wanted" "$venv/installed.txt" && exit 0
if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1 && ! python3 -m venv "$venv"; then
  echo "The tests need Python 3.10 or later with venv (on Debian: apt install python3-venv)." >&2
  exit 1
fi
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$wanted"
cp "$wanted" "$venv/installed.txt"
