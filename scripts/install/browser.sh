#!/usr/bin/env bash
# Installs Node's test packages and, where there is no Chromium or Chrome, a Chromium.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/env.sh
. scripts/env.sh

has npm || conda_install nodejs || give_up "install Node.js 20 or later"
if ! cmp -s package-lock.json node_modules/installed.json; then
  npm ci --no-audit --no-fund
  cp package-lock.json node_modules/installed.json
fi

has_browser() { node web/tests/support/chromium.js; }

from_debian() {
  [ "$(id -u)" = 0 ] && has apt-get && apt-get update -qq &&
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null && has_browser
}

has_browser || from_debian || npx playwright-core install chromium ||
  give_up "install Chromium or Chrome, and put it on PATH or name it in CHROMIUM"
