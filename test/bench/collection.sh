#!/bin/bash
# A census of a process that is stopped half way through a major collection, against one of the
# same process stopped outside it.
source test/bench/common.bash

measure_stopped_census() {
    kill -STOP "$target_pid"
    RUNS=${RUNS:-3} measure_seconds "$HEAPVIS" census --pid "$target_pid"
    kill -CONT "$target_pid"
}

start_target "$(build_program plain/Big)" mixed 10000000 +RTS -I0
collection_seconds=$(measure_collection_seconds)
print_heading "A census of $(get_closure_count) closures in a stopped process"
print_row 'One major collection' "$collection_seconds" s
print_row 'Stopped outside a collection' "$(measure_stopped_census)" s
echo gc >&"$target_in"
sleep "$(calculate "$collection_seconds / 2")"
print_row 'Stopped in a collection' "$(measure_stopped_census)" s
