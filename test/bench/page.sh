#!/bin/bash
# The pages in headless Chromium, until each result is painted. SIZES are in closures.
source test/bench/common.bash

for size in ${SIZES:-100000 10000000}; do
    start_target "$(build_program plain/Big)" varied "$size" +RTS -I0
    print_heading "serve, on a varied heap of $(get_closure_count) closures"
    "$tools/bench-page" serve "$target_pid" | print_rows ms
    stop_target

    print_heading "A flame graph's page, of $((size / 100)) stacks"
    generate_profile folded $((size / 100)) | "$HEAPVIS" flame - -o "$work/flame.html"
    "$tools/bench-page" flame "$work/flame.html" | print_rows ms
done
