#!/bin/bash
# report --interval on a warp service under load: it must find its three leaks, and none once they
# are fixed. Then the cost of diff --by holder.
source test/bench/common.bash

service=$(build_program threaded/WebService)
interval=${INTERVAL:-5}
load_pid=
trap 'stop_load; stop_target; rm -rf "$work"' EXIT

stop_load() {
    [ -z "$load_pid" ] || { kill "$load_pid" && wait "$load_pid"; } 2>/dev/null || true
    load_pid=
}

# start_service leaky|fixed: starts it, and waits until its clients have connected.
start_service() {
    stop_load
    start_target "$service" "$1"
    rm -f "$work/load"
    mkfifo "$work/load"
    "$service" load "$(awk '{ print $2 }' "$work/startup_output")" <>"$work/load" >/dev/null &
    load_pid=$!
    until (($("$HEAPVIS" threads --pid "$target_pid" --json | jq .threads) > 300)); do sleep 0.2; done
}

list_suspects() {
    "$HEAPVIS" report --pid "$target_pid" --interval "$interval" --json | jq -r '.suspects[].summary'
}

print_heading "Growth: a warp service under load, read twice $interval s apart"
start_service leaky
list_suspects | tee "$work/suspects" | sed 's/^/    /'
found_count=$(grep -c -e '^App.sessions:' -e '^App.statistics:' -e '^threads ' "$work/suspects" || true)
print_row "leaks missed, of 3" $((3 - found_count)) leaks 0

start_service fixed
for ((run = 0; run < ${FIXED_RUNS:-20}; run++)); do list_suspects; done | tee "$work/suspects"
print_row "suspects in ${FIXED_RUNS:-20} runs, once fixed" "$(wc -l <"$work/suspects")" suspects 0
stop_load

start_target "$(build_program plain/Big)" mixed "${CLOSURES:-10000000}"
"$HEAPVIS" snapshot --pid "$target_pid" -o "$work/heap.hvs" 2>/dev/null
print_heading "Growth: two snapshots of $(get_closure_count) closures"
print_row "diff --by holder" \
    "$(RUNS=${RUNS:-3} measure_seconds "$HEAPVIS" diff "$work/heap.hvs" "$work/heap.hvs" --by holder)" s
print_row "report" "$(RUNS=${RUNS:-3} measure_seconds "$HEAPVIS" report "$work/heap.hvs" "$work/heap.hvs")" s
