#!/bin/bash
# The speed targets: whole commands on a running program, in major collections of the same heap.
# SHAPES are those of Big.hs, and SIZES are in closures.
source test/bench/common.bash

declare -A limits=([census]=1.2 [types]=2 [dominators]=3 [dups]=3.5 [report]=5)

# print_ratio LABEL MAX MEASUREMENT...: the median of $RUNS measurements, each divided by a
# collection just before it, since the speed of a shared machine drifts. Each is then repeated at
# once. A hypervisor that reclaims free memory still has the pages for the second, as it has the
# collector's.
print_ratio() {
    local run seconds
    for ((run = 0; run < ${RUNS:-5}; run++)); do
        echo "$(send_line gc) $(RUNS=1 "${@:3}") $(RUNS=1 "${@:3}")"
    done >"$work/times"
    seconds=$(cut -d ' ' -f 2 "$work/times" | compute_median)
    print_row "$1 ($(printf %.3f "$seconds") s)" \
        "$(awk '{ print $2 / $1 }' "$work/times" | compute_median)" collections "$2"
    print_row '  repeated' "$(awk '{ print $3 / $1 }' "$work/times" | compute_median)" collections "$2"
}

for size in ${SIZES:-10000000 100000000}; do
    for shape in ${SHAPES:-accounts mixed varied}; do
        start_target "$(build_program plain/Big)" "$shape" "$size"
        collection=$(printf %.3f "$(measure_collection_seconds)")
        print_heading "$shape, $(get_closure_count) closures; a major collection takes $collection s"
        print_ratio 'the target is stopped for' 0.25 measure_stop_seconds
        for command in ${COMMANDS:-census types dominators dups report}; do
            print_ratio "$command" "${limits[$command]}" \
                measure_seconds "$HEAPVIS" "$command" --pid "$target_pid"
        done
    done
done
