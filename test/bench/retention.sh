#!/bin/bash
# retainers, dominators and report as whole commands on a live heap, in major collections of it.
source test/bench/common.bash

closures=${CLOSURES:-10000000}
big=$(build_program plain/Big)

# report_shape NAME SIZE SELECTOR [RETAINERS DOMINATORS REPORT]: the last three are the limits.
report_shape() {
    start_target "$big" "$1" "$2"
    local collection count census_mb
    collection=$(measure_collection_seconds)
    count=$(get_closure_count)
    print_heading "Holders: $1, $count closures; a major collection takes $collection s"
    time_command "${4-}" retainers --where "$3"
    time_command "${5-}" dominators
    time_command "${6-}" report
    census_mb=$(measure_peak_mb "$HEAPVIS" census --pid "$target_pid")
    print_row "dominators, peak memory beyond census's" \
        "$(calculate "($(measure_peak_mb "$HEAPVIS" dominators --pid "$target_pid") - $census_mb) * 1e6 / $count")" \
        B/closure ${7:+"$7"}
}

# time_command LIMIT COMMAND [OPTION...]
time_command() {
    local taken
    taken=$(RUNS=${RUNS:-3} measure_seconds "$HEAPVIS" "${@:2}" --pid "$target_pid")
    print_row "${*:2} ($(printf %.2f "$taken") s)" "$(calculate "$taken / $collection")" collections ${1:+"$1"}
}

for name in ${SHAPES:-mixed list thunks array threads}; do
    case $name in
    mixed) report_shape mixed "$closures" con:Order 4 3 5 48 ;;
    thunks) report_shape thunks "$closures" thunk '' '' '' 48 ;;
    threads) report_shape threads $((closures / 100)) type:TSO ;;
    *) report_shape "$name" "$closures" 'con:I#' '' '' '' 48 ;;
    esac
done
