#!/bin/sh
# What xferkit_add_tuning_test runs: OPTIONS -- PROGRAM [ARGUMENT...].
# The exit status is the program's if it fails, 77 without a GPU included, and else the comparison's.

set -eu

threshold='' share_of_floor='' record=''
while [ "$1" != -- ]; do
  case $1 in
    --command) xferkit=$2 && shift ;;
    --baseline) baseline=$2 && shift ;;
    --work) work=$2 && shift ;;
    --renewal) renewal=$2 && shift ;;
    --threshold) threshold=$2 && shift ;;
    --share-of-floor) share_of_floor=yes ;;
    --record) record=yes ;;
    *) printf 'unknown option %s\n' "$1" >&2 && exit 2 ;;
  esac
  shift
done
shift

# Every run starts without the decisions of earlier ones.
export XFERKIT_CACHE_DIR="$work/cache"
mkdir -p "$work"
rm -f "$work"/run-?.json "$work/results.json" "$work/comparison.md" "$work/comparison.xml"

merge_runs_into() {
  "$xferkit" report "$work"/run-?.json --json "$1" >/dev/null
}

compare() {
  merge_runs_into "$work/results.json" &&
    "$xferkit" compare "$baseline" "$work/results.json" ${threshold:+--threshold "$threshold"} \
      ${share_of_floor:+--share-of-floor} \
      --markdown "$work/comparison.md" --junit "$work/comparison.xml" "$@"
}

# Writes the files after a run that failed with status $1. Without a baseline the results are
# compared with themselves, which still shows the wrong ones.
record_failure() {
  [ -z "$record" ] && [ -e "$baseline" ] || baseline=$work/results.json
  rm -f "$work/comparison.md" "$work/comparison.xml"
  compare >/dev/null 2>&1 || true
  if grep -qs '<failure type="wrong"' "$work/comparison.xml"; then return; fi
  message="The tuning program failed with status $1; see its output."
  printf '## xferkit compare\n\n**%s**\n' "$message" >"$work/comparison.md"
  cat >"$work/comparison.xml" <<EOF
<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="xferkit compare" tests="1" failures="0" errors="1" skipped="0">
    <testcase classname="xferkit" name="tuning program"><error message="$message"/></testcase>
  </testsuite>
</testsuites>
EOF
}

tune() {
  number=$1
  shift
  "$xferkit" cache clear >/dev/null
  "$@" --json "$work/run-$number.json" && return
  failure=$?
  [ "$failure" -eq 77 ] || record_failure "$failure"
  exit "$failure"
}

tune 1 "$@"
if [ -z "$record" ]; then
  if [ ! -e "$baseline" ]; then
    printf '\nThere is no baseline at %s. Create it, then commit it:\n  %s\n' "$baseline" "$renewal" >&2
    exit 2
  fi
  echo
  status=0
  compare --strict || status=$?
  [ "$status" -eq 1 ] || exit "$status"
  printf '\nOne run can mislead, so two more follow, and the median of the three decides.\n\n'
fi

tune 2 "$@" >/dev/null
tune 3 "$@" >/dev/null
if [ -n "$record" ]; then
  mkdir -p "$(dirname -- "$baseline")"
  merge_runs_into "$baseline"
  printf '\nWrote three runs to %s. Commit it.\n' "$baseline"
else
  compare && exit
  status=$?
  printf '\nIf the change is intended, renew the baseline:\n  %s\n' "$renewal" >&2
  exit "$status"
fi
