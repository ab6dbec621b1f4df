#!/bin/bash
# `samples.sh save DIRECTORY` describes a running program's heap, and saves a snapshot and a core of
# it. `samples.sh compare DIRECTORY` requires the same description from both, on any machine.
set -euo pipefail

directory=$(realpath -m "${2:?usage: samples.sh save|compare DIRECTORY}")

# describe_heap SOURCE
describe_heap() {
    "$HEAPVIS" "$1" --no-types --root Main.kept
    "$HEAPVIS" census "$1" --top 0 --csv
    "$HEAPVIS" info "$1" --json | jq -e '.undecoded == 0'
}

save_samples() {
    local line
    rm -rf "$directory"
    mkdir -p "$directory"
    # An idle collection would change the heap between two reads.
    coproc program { exec "$PROGRAMS/threaded/Quiet" +RTS -I0; }
    local pid=$!
    # shellcheck disable=SC2064 # The local variable is gone by then.
    trap "kill $pid" EXIT
    while read -r -u "${program[0]}" line && [[ $line != ready ]]; do continue; done
    describe_heap "--pid=$pid" >"$directory/expected"
    "$HEAPVIS" snapshot --no-types --pid "$pid" -o "$directory/heap.hvs"
    gcore -o "$directory/core" "$pid" >/dev/null
}

compare_samples() {
    local source
    grep -q Main.Deep "$directory/expected"
    for source in "$directory/heap.hvs" "$directory"/core.*; do
        describe_heap "$source" | diff "$directory/expected" -
    done
}

"$1_samples"
