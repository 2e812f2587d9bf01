# The package installer and the Makefile, against stand-ins for apt, sudo and the build.
source tests/packaging/common.sh
unset MAKEFLAGS MAKELEVEL MFLAGS QKERN_APT FILTER ARGS BASE NEW

log=$scratch/log
stand_in() {
  mkdir -p "$scratch/bin"
  printf '#!/bin/sh\n%s\n' "$2" >"$scratch/bin/$1"
  chmod +x "$scratch/bin/$1"
}
stand_in dpkg-query 'for last; do :; done; [ "$last" = present ] && echo installed'
stand_in apt-get "echo \"apt-get \$*\" >>'$log'"
stand_in sudo "echo sudo >>'$log'; exec \"\$@\""
stand_in id 'echo "$USER_ID"'
stand_in cmake :
stand_in qkern-bench "printf '%s\n' \"\$@\" >>'$log'"
export PATH=$scratch/bin:$PATH

# expect <status> <regex that the log must match, or "" for no log> <command>...
expect() {
  local status=0
  : >"$log"
  env "${@:3}" </dev/null 2>"$scratch/stderr" || status=$?
  ((status == $1)) || fail "'${*:3}' exited $status, expected $1: $(<"$scratch/stderr")"
  [[ $(<"$log") =~ ^$2$ ]] || fail "'${*:3}' ran: $(<"$log")"
}

installer=third_party/install-packages
expect 0 '' USER_ID=0 $installer present
expect 0 'apt-get .* update.apt-get .*recommends absent' USER_ID=0 $installer present absent
expect 0 'sudo.*recommends absent' USER_ID=1000 QKERN_APT=yes $installer absent
expect 1 '' USER_ID=1000 $installer absent
expect 2 '' USER_ID=0 QKERN_APT=maybe $installer absent
expect 1 '' USER_ID=0 QKERN_APT=no $installer present absent
grep -qx 'Missing packages: absent' "$scratch/stderr" || fail "the missing package was not named"

make=(USER_ID=0 make BUILD="$scratch" QKERN_APT=no)
expect 0 '--results-dir=results' "${make[@]}" bench
filter="^a/(b|c d)\$|it's\$"
expect 0 '.*' "${make[@]}" bench FILTER="$filter"
grep -qxF -e "--benchmark_filter=$filter" "$log" || fail "FILTER arrived as: $(<"$log")"
expect 2 '' "${make[@]}" compare
grep -q BASE= "$scratch/stderr" || fail "make compare did not ask for BASE"
