#!/bin/bash
# heapvis browse on a pseudoterminal, until each result is on the screen. SIZES are in closures.
source test/bench/common.bash

for size in ${SIZES:-100000 10000000}; do
    start_target "$(build_program plain/Big)" varied "$size" +RTS -I0
    print_heading "browse, on a varied heap of $(get_closure_count) closures"
    "$tools/bench-terminal" "$target_pid" | print_rows ms
    stop_target
done
