#!/usr/bin/env bash
# Installs what the tests need, and runs them all: Rust, real Spark and a real browser.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/env.sh
. scripts/env.sh

# Downloads go on while Rust compiles.
for installer in scripts/install/*.sh; do
  bash "$installer"
done &
installers=$!
cargo build --release --locked
wait "$installers"
cargo test --release --locked --no-run

# The page is built in the time that the tests spend waiting for Spark.
nice -n 19 scripts/build-web.sh >"$LAKEPLAN_CACHE/build-web.log" 2>&1 &
page=$!
status=0
cargo test --release --locked || status=$?
# Should that build have failed, the next script repeats it and shows why.
wait "$page" || true
[ "$status" = 0 ] || exit "$status"
scripts/test-web.sh
