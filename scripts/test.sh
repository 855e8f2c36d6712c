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
cargo test --release --locked
scripts/test-web.sh
