#!/usr/bin/env bash
# Builds the static site in dist/, and the npm package's planner in npm/wasm/.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/env.sh
. scripts/env.sh

need_web_tools
trunk build --locked
cargo build --locked --package lakeplan-web --bin node --profile wasm \
  --target wasm32-unknown-unknown
wasm-bindgen --target web --no-typescript --remove-name-section --out-dir npm/wasm \
  --out-name planner "$CARGO_TARGET_DIR/wasm32-unknown-unknown/wasm/node.wasm"
cp LICENSE npm/
