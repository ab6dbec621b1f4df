#!/bin/bash
# The memory command on a live heap, relative to a census of it.
source test/bench/common.bash

report_ratio() {
    local census memory
    census=$(measure_seconds "$HEAPVIS" census --pid "$target_pid")
    memory=$(measure_seconds "$HEAPVIS" memory --pid "$target_pid")
    print_row "$1 ($(printf %.2f "$memory") s)" "$(calculate "$memory / $census")" censuses 1.3
}

print_heading "Accounting for the resident set"
for shape in mixed list; do
    start_target "$(build_program plain/Big)" "$shape" "${CLOSURES:-10000000}"
    report_ratio "$shape, $(get_closure_count) closures"
done
start_target "$(build_program stripped/Resident)" slices
report_ratio "2,500 slices of C buffers"
