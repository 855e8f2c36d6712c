#!/usr/bin/env bash
# Lints every language. Run scripts/test.sh first: it installs the packages that are checked against.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/env.sh
. scripts/env.sh

has shellcheck || conda_install shellcheck || give_up "install shellcheck"
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck --external-sources

venv="$LAKEPLAN_CACHE/venv/bin"
"$venv/pip" install --quiet --disable-pip-version-check -r scripts/lint-requirements.txt \
  -r bench/requirements.txt
"$venv/ruff" check --no-cache
"$venv/ruff" format --no-cache --check
git ls-files -z '*.py' ':!tests/' | xargs -0 "$venv/mypy" --cache-dir "$LAKEPLAN_CACHE/mypy"

npm run lint

cargo clippy --release --locked --all-targets -- -D warnings
cargo clippy --locked --package lakeplan-web --target wasm32-unknown-unknown -- -D warnings
