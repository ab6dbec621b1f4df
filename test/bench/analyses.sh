#!/bin/bash
# Analyses: whole commands on a running program, in major collections of the same heap.
# shellcheck source=test/bench/common.bash
source test/bench/common.bash

big=$(build_program plain/Big)
closures=${CLOSURES:-10000000}

# report_in_collections MAX COMMAND...: times a command on the target. MAX may be empty.
report_in_collections() {
    local taken
    taken=$(measure_seconds "$HEAPVIS" "${@:2}" --pid "$target_pid")
    print_row "${*:2} ($(printf %.2f "$taken") s)" "$(calculate "$taken / $collection")" collections ${1:+"$1"}
}

commands=(census thunks "census --by children" types dups "find string:1234" threads)

# measure_case SHAPE SIZE: prints the seconds and the megabytes that each command takes, a line for each.
measure_case() {
    local command
    start_target "$big" "$1" "$2"
    for command in "${commands[@]}"; do
        read -ra words <<<"$command"
        words=("$HEAPVIS" "${words[@]}" --pid "$target_pid")
        echo "$(RUNS=3 measure_seconds "${words[@]}") $(measure_peak_mb "${words[@]}")"
    done
}

# report_scaling TITLE SHAPE SIZE: the commands at that size, against a tenth of it.
report_scaling() {
    local command small_seconds small_mb large_seconds large_mb
    print_heading "$1, against a tenth of that"
    measure_case "$2" $(($3 / 10)) >"$work/small"
    measure_case "$2" "$3" >"$work/large"
    for command in "${commands[@]}"; do
        read -r small_seconds small_mb large_seconds large_mb
        print_row "$command: time ($(printf %.2f "$large_seconds") s)" \
            "$(calculate "$large_seconds / $small_seconds")" times 12
        print_row "$command: memory ($(printf %.0f "$large_mb") MB)" \
            "$(calculate "$large_mb / $small_mb")" times 12
    done < <(paste "$work/small" "$work/large")
}

report_ratios() {
    print_heading "Analyses of a Map of records, $closures closures"
    start_target "$big" mixed "$closures"
    collection=$(measure_collection_seconds)
    print_row "One major collection" "$collection" s
    report_in_collections 2 thunks
    report_in_collections 4 census --by children
    report_in_collections '' census --blocks
    report_in_collections '' find con:Order
    report_in_collections '' find string:1234
}

# SHAPES picks some of these.
for shape in ${SHAPES:-mixed list thunks array threads}; do
    case $shape in
    mixed) report_ratios ;;
    list) report_scaling "A list of $closures" list $((2 * closures)) ;;
    thunks) report_scaling "A chain of $closures thunks" thunks "$closures" ;;
    array) report_scaling "An array of $closures" array "$closures" ;;
    threads) report_scaling "$((closures / 100)) threads" threads $((closures / 100)) ;;
    esac
done
