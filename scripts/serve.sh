#!/usr/bin/env bash
# Installs what the page needs, builds it, and serves it at http://127.0.0.1:8080/.
# Arguments go to `trunk serve`, as in: scripts/serve.sh --port 9000
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/env.sh
. scripts/env.sh

need_web_tools
# Reloading by itself would take an inline script, which the page's security policy forbids.
exec trunk serve --no-autoreload --serve-base / "$@"
