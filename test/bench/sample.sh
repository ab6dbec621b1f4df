# What sampling costs its target. The cost is far below the noise of a whole run, so the target is
# asked how much work it has done, over short spells that are sampled and unsampled in turn.
# shellcheck source=test/bench/common.bash
source test/bench/common.bash

# measure_throughput COMMAND...: the target's rounds of work a second while the command runs.
measure_throughput() {
    local before after
    read -r -a before <<<"$(send_line '')"
    "$@" >/dev/null 2>&1
    read -r -a after <<<"$(send_line '')"
    calculate "(${after[0]} - ${before[0]}) / (${after[1]} - ${before[1]})"
}

# measure_slowdown: in percent, the median of several pairs of spells.
measure_slowdown() {
    local pair alone sampled
    for ((pair = 0; pair < ${PAIRS:-31}; pair++)); do
        alone=$(measure_throughput sleep 0.5)
        sampled=$(measure_throughput "$HEAPVIS" sample --pid "$target_pid" --duration 0.5 --rate 100)
        calculate "100 * ($alone / $sampled - 1)"
    done | compute_median
}

print_heading "Sampling at 100 Hz"
for way in plain threaded; do
    for work_kind in maps deep; do
        start_target "$(build_program $way/Steady)" $work_kind
        print_row "slowdown, $way runtime, $work_kind" "$(measure_slowdown)" % 3
    done
done
