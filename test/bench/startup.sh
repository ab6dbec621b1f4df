#!/bin/bash
# Start-up: small commands, which must not pay for the libraries that draw.
# shellcheck source=test/bench/common.bash
source test/bench/common.bash

measure_milliseconds() {
    calculate "$(RUNS=101 measure_seconds "$@") * 1000"
}

profile=test/data/profiles/plain-902-pa.prof
start_target "$(build_program dwarf/Shop)"
"$HEAPVIS" snapshot --pid "$target_pid" -o "$work/small.hvs" 2>/dev/null

print_heading "Small commands, whole"
print_row "A program that does nothing" "$(measure_milliseconds /bin/true)" ms
print_row "heapvis --version" "$(measure_milliseconds "$HEAPVIS" --version)" ms
print_row "heapvis fold, on $(wc -l <$profile) lines" "$(measure_milliseconds "$HEAPVIS" fold $profile)" ms 20
print_row "The text form of a value in a process" \
    "$(measure_milliseconds "$HEAPVIS" --pid "$target_pid" --root sp:23)" ms 20
print_row "A census of a small process" "$(measure_milliseconds "$HEAPVIS" census --pid "$target_pid")" ms 20
print_row "A census of its snapshot" "$(measure_milliseconds "$HEAPVIS" census "$work/small.hvs")" ms 20
