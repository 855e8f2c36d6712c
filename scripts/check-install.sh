#!/usr/bin/env bash
# Checks that `cargo install` gives a working CLI outside the checkout, from a git URL and from
# the packaged crates. It takes the last commit. Arguments go to `cargo install`, as in: --debug
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/env.sh
. scripts/env.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Both installs share it, so the dependencies are built once.
export CARGO_TARGET_DIR=$CARGO_TARGET_DIR/install
git clone --quiet "$LAKEPLAN_ROOT" "$work/clone"

try_out() {
  local lakeplan=$work/$1/bin/lakeplan
  mkdir "$work/$1/run"
  cd "$work/$1/run"
  "$lakeplan" demo demo --scale 0.05 --file-size 128KB
  "$lakeplan" plan --log demo/log.jsonl --stats demo/lake --file-size 128KB -o plan.json
  "$lakeplan" apply plan.json --lake demo/lake --yes | tee applied.txt
  grep -q committed applied.txt || give_up "apply rewrote nothing"
  "$lakeplan" verify --log demo/log.jsonl --lake demo/lake --plan plan.json
  echo "The install from $1 works."
}

cd "$work"
cargo install --locked --git "file://$work/clone" --root "$work/git" "$@" lakeplan
(try_out git)

cd "$work/clone"
cargo package --workspace --exclude lakeplan-tests --exclude lakeplan-web --locked --no-verify \
  --target-dir "$work/packed"
mkdir "$work/crates"
for crate in "$work"/packed/package/*.crate; do
  tar -xzf "$crate" -C "$work/crates"
done
cd "$work"
rm -rf clone
# The two libraries are in no registry, so their unpacked packages stand in for one.
patches=()
for library in lakeplan-planner lakeplan-lake; do
  patches+=(--config "patch.crates-io.$library.path='$(echo "$work/crates/$library"-[0-9]*)'")
done
cargo install --locked --path crates/lakeplan-[0-9]* "${patches[@]}" --root "$work/package" "$@"
(try_out package)
