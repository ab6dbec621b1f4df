#!/bin/bash
# Boots each kernel, runs $SUITES on it, and exchanges a core and a snapshot between it and the host.
# It continues after a failure, and ends with a list of what passed. `make test-aarch64` runs it.
set -fuo pipefail

guest_build=$BUILD/aarch64
samples=$guest_build/samples
results=$guest_build/results

# check NAME COMMAND...
check() {
    local name=$1 result=passed
    shift
    "$@" || result=FAILED
    echo "$result  $name" >>"$results"
}

# run_in_guest LABEL
run_in_guest() {
    local entry suite pattern
    export HEAPVIS=$PWD/$guest_build/heapvis PROGRAMS=$guest_build/programs CI=1
    echo "$1 has pages of $(getconf PAGESIZE) bytes"
    for entry in $SUITES; do
        IFS=: read -r suite pattern <<<"$entry"
        check "$1: $entry" timeout 3600 "$guest_build/${suite}_test" "${pattern:-*}"
    done
    check "$1: reads the host's files" test/aarch64/samples.sh compare "$samples/host"
    make -s "$PROGRAMS/threaded/Quiet"
    check "$1: writes files" test/aarch64/samples.sh save "$samples/guest"
}

if [[ $1 == --guest ]]; then
    run_in_guest "$2"
    exit
fi

top=${1:?usage: run.sh DIRECTORY KERNEL...}
shift
export HEAPVIS=$PWD/$BUILD/heapvis
: >"$results"
check "host: writes files" test/aarch64/samples.sh save "$samples/host"
for kernel in "$@"; do
    label=${kernel##*/}
    rm -rf "$samples/guest"
    check "$label: boots" test/aarch64/boot.sh "$top" "$kernel" \
        env BUILD="$BUILD" REPEATS="${REPEATS:-10}" SUITES="$SUITES" "$0" --guest "$label"
    check "host: reads the files of $label" test/aarch64/samples.sh compare "$samples/guest"
done
cat "$results"
! grep -q FAILED "$results"
