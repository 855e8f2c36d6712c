# shellcheck shell=bash
# Sourced by the other scripts. Finds or installs the Rust tools, and puts them on PATH.
# Downloads and build output go outside the checkout, so that every clone reuses them.

export LAKEPLAN_CACHE="${LAKEPLAN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/lakeplan}"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$LAKEPLAN_CACHE/target}"
LAKEPLAN_ROOT="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
mkdir -p "$LAKEPLAN_CACHE"
for folder in tools conda; do
  case ":$PATH:" in
    *":$LAKEPLAN_CACHE/$folder/bin:"*) ;;
    *) export PATH="$LAKEPLAN_CACHE/$folder/bin:$PATH" ;;
  esac
done

has() { command -v "$1" >/dev/null 2>&1; }

give_up() {
  echo "error: $*" >&2
  exit 1
}

# Adds conda-forge packages to the cache. Fails where there is no micromamba.
conda_install() {
  has micromamba || return 1
  local verb=create
  [ -d "$LAKEPLAN_CACHE/conda/conda-meta" ] && verb=install
  micromamba "$verb" -y -q -p "$LAKEPLAN_CACHE/conda" -c conda-forge "$@" >&2 && hash -r
}

has_wasm_target() {
  has rustc && [ -d "$(rustc --print target-libdir --target wasm32-unknown-unknown 2>/dev/null)" ]
}

need_rust() {
  has_wasm_target && return
  has rustup && rustup target add wasm32-unknown-unknown 2>/dev/null && return
  conda_install rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0 ||
    give_up "install Rust 1.95 or later with rustup, then: rustup target add wasm32-unknown-unknown"
}

need_web_tools() {
  has trunk || conda_install trunk ||
    cargo install trunk --locked --version 0.21.14 --root "$LAKEPLAN_CACHE/tools"
  # The tool must be the very version of the library.
  local version
  version="$(sed -n '/^name = "wasm-bindgen"$/{n;s/version = "\(.*\)"/\1/p;}' "$LAKEPLAN_ROOT/Cargo.lock")"
  [ "$(wasm-bindgen --version 2>/dev/null)" = "wasm-bindgen $version" ] ||
    cargo install wasm-bindgen-cli --version "$version" --debug --bin wasm-bindgen \
      --root "$LAKEPLAN_CACHE/tools"
}

need_rust
