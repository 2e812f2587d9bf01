#!/usr/bin/env bash
# Measures how often qkern-compare is right on this machine. Run it with nothing else running.
# shellcheck disable=SC2317  # the checks are called by name
set -euo pipefail

usage() {
  cat <<'EOF'
Usage: benches/compare/check-accuracy.sh [OPTION]... [CHECK]...

Checks (default: self planted saved commits):
  self      qkern-bench against itself: exit 0 in 19 of 20
  planted   5% more work in one row, a different row each time: "slower" in 19 of 20
  saved     pairs of saved runs: exit 0 in 9 of 10; 50% more work in one row is caught
  commits   a commit that edits a comment, and one that adds an unrelated function: exit 0
  prepare   only builds what the other checks need

Options:
  --trials N       comparisons for self and for planted (default 20)
  --runs N         saved runs, of which every pair is compared (default 5: ten pairs)
  --min-time S     seconds for each row of a saved run (default 0.25, as in make bench)
  --budget S       qkern-compare's --budget (default: its own)
  --build FOLDER   a configured build, tests included (default build); every report is kept in
                   its accuracy/ folder
EOF
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
trials=20 runs=5 min_time=0.25 build=$root/build
budget=() checks=()
while (($#)); do
  case $1 in
    --trials) trials=${2:?needs a value}; shift ;;
    --runs) runs=${2:?needs a value}; shift ;;
    --min-time) min_time=${2:?needs a value}; shift ;;
    --budget) budget=(--budget "${2:?needs a value}"); shift ;;
    --build) build=$(cd "${2:?needs a value}" && pwd); shift ;;
    self | planted | saved | commits | prepare) checks+=("$1") ;;
    -h | --help) usage; exit 0 ;;
    *) echo "unknown argument: $1" >&2; usage >&2; exit 2 ;;
  esac
  shift
done
((${#checks[@]})) || checks=(self planted saved commits)
if ! [[ $trials =~ ^[1-9][0-9]*$ && $runs =~ ^[1-9][0-9]*$ ]] || ((runs < 2)); then
  echo "--trials needs a whole number from 1, and --runs one from 2" >&2
  exit 2
fi

bench=$build/bin/qkern-bench
planted_bench=$build/tests/bin/qkern-bench-planted
work=$build/accuracy
mkdir -p "$work"
cmake --build "$build" --target qkern-bench qkern-compare qkern-bench-planted >"$work/build.log" ||
  { cat "$work/build.log" >&2; exit 2; }
mapfile -t rows < <(QKERN_RESIDENT=1 "$bench" --benchmark_list_tests=true)
missed=0

# compare NAME ARGUMENT...: writes the report $report, and sets $status and $seconds.
compare() {
  report=$work/$1.md
  shift
  local start=$SECONDS
  status=0
  "$build/bin/qkern-compare" "${budget[@]}" --format markdown "$@" >"$report" 2>"$work/stderr.log" || status=$?
  seconds=$((SECONDS - start))
  ((status <= 1)) || { cat "$work/stderr.log" >&2; exit 2; }
}

rows_with() {
  grep -E "\| \**$1\** \|" "$report" | cut -d ' ' -f 2 | tr -d '\\' || true
}

# Steps through the rows by a prime, to reach every group within a few trials.
row_for() {
  echo "${rows[$1 * 19 % ${#rows[@]}]}"
}

# tally TITLE HITS TOTAL PERCENT_NEEDED
tally() {
  local outcome=passed
  (($2 * 100 >= $3 * $4)) || { outcome=FAILED; missed=1; }
  echo "$outcome: $1 in $2 of $3 (needs $4%)"
}

check_self() {
  local hits=0 trial same
  for ((trial = 1; trial <= trials; ++trial)); do
    compare "self-$trial" --binaries "$bench" "$bench"
    same=$(rows_with same | wc -l)
    echo "  self $trial: exit $status, $seconds s, $same of ${#rows[@]} same"
    ((status == 0)) && ((++hits))
  done
  tally "against itself, exit 0" "$hits" "$trials" 95
}

check_planted() {
  local hits=0 trial row outcome
  # The same file on both sides, so that its code layout can neither help nor hinder.
  printf '#!/usr/bin/env bash\nPLANTED_PERCENT=0 exec %q "$@"\n' "$planted_bench" >"$work/unplanted"
  chmod +x "$work/unplanted"
  for ((trial = 1; trial <= trials; ++trial)); do
    row=$(row_for "$trial") outcome=missed
    PLANTED_ROW=$row PLANTED_PERCENT=5 compare "planted-$trial" \
      --binaries "$work/unplanted" "$planted_bench"
    grep -qxF "$row" <<<"$(rows_with slower)" && ((++hits)) && outcome=caught
    echo "  planted $trial: $row $outcome, $seconds s, $(rows_with slower | wc -l) slower in all," \
      "$(grep -o 'FAILED.*' "$report" || echo PASSED)"
  done
  tally "a planted 5% was slower" "$hits" "$trials" 95
}

save_run() {
  "$1" --benchmark_min_time="$min_time" --benchmark_out="$work/$2.json" >"$work/run.log" 2>&1 ||
    { cat "$work/run.log" >&2; exit 2; }
}

check_saved() {
  local hits=0 caught=0 old new row
  for ((new = 1; new <= runs; ++new)); do
    save_run "$bench" "run-$new"
    for ((old = 1; old < new; ++old)); do
      compare "saved-$old-$new" "$work/run-$old.json" "$work/run-$new.json"
      echo "  saved $old against $new: exit $status"
      ((status == 0)) && ((++hits))
    done
    row=$(row_for "$new")
    PLANTED_ROW=$row PLANTED_PERCENT=50 save_run "$planted_bench" "run-$new-planted"
    compare "saved-$new-planted" "$work/run-$new.json" "$work/run-$new-planted.json"
    grep -qxF "$row" <<<"$(rows_with slower)" && ((++caught))
  done
  tally "two saved runs, exit 0" "$hits" $((runs * (runs - 1) / 2)) 90
  tally "a planted 50% between saved runs was slower" "$caught" "$runs" 100
}

# Makes both commits in a clone of HEAD. Fixed dates give fixed ids, so the builds stay cached.
make_harmless_commits() {
  clone=$work/clone
  rm -rf "$clone"
  git clone -q "$root" "$clone"
  echo "// Only a comment." >>"$clone/kernels/include/qkern/options.hpp"
  commit_all "Edit a comment"
  # In the first file linked, so that all the code after it has to move.
  echo "int unrelated(int n) { int x = 1; while (n-- > 0) x = x * 31 % 1009; return x; }" \
    >>"$clone/benches/groups/core/context.cpp"
  commit_all "Add an unrelated function"
}

commit_all() {
  GIT_AUTHOR_DATE="1000000000 +0000" GIT_COMMITTER_DATE="1000000000 +0000" \
    git -C "$clone" -c user.name=check -c user.email=check@example.invalid \
    commit -qam "$1" --no-gpg-sign --no-verify
}

# compare_commits ARGUMENT...: adds the comparisons that pass to $hits.
compare_commits() {
  local revision
  make_harmless_commits
  pushd "$clone" >/dev/null
  for revision in HEAD~1 HEAD; do
    compare "commits-$revision" --commits HEAD~2 "$revision" --cache "$work/cache" "$@"
    echo "  $(git log -1 --format=%s "$revision"): exit $status, $seconds s," \
      "$(rows_with same | wc -l) same"
    ((status == 0)) && ((++hits))
  done
  popd >/dev/null
}

check_commits() {
  local hits=0
  compare_commits
  tally "a harmless commit, exit 0" "$hits" 2 100
}

check_prepare() {
  local hits=0
  compare_commits --filter "^${rows[0]}\$"
}

for check in "${checks[@]}"; do "check_$check"; done
exit "$missed"
