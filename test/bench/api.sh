#!/bin/bash
# The C API, on a varied heap and on a profile of a fiftieth as many rows. SIZES are in closures.
source test/bench/common.bash

for size in ${SIZES:-100000 10000000}; do
    start_target "$(build_program plain/Big)" varied "$size" +RTS -I0
    generate_profile P $((size / 50)) >"$work/text.prof"
    print_heading "The C API, on a varied heap of $(get_closure_count) closures"
    root=$("$HEAPVIS" roots --pid "$target_pid" --json --top 0 |
        jq -r '.rows[] | select(.key == "Varied.Service").root')
    "$tools/bench-api" "$target_pid" "$root" "$work/text.prof" | print_rows ms
done
