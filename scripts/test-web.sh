#!/usr/bin/env bash
# Builds the page and the npm package, and tests them in Chromium and in Node.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/env.sh
. scripts/env.sh

bash scripts/install/browser.sh
scripts/build-web.sh
# The tests hold the page to what the command line gives.
cargo build --release --locked
npm test
