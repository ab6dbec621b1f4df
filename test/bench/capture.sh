#!/bin/bash
# Capturing a heap, against one major collection of that heap. SIZES are in closures.
source test/bench/common.bash

for size in ${SIZES:-10000000 100000000}; do
    start_target "$(build_program stripped/Big)" mixed "$size" +RTS -I0
    collection=$(measure_collection_seconds)
    "$HEAPVIS" info --pid "$target_pid" --json >"$work/info"
    print_heading "Capture of $(jq .closures "$work/info") closures, threaded and stripped"
    print_row 'one major collection' "$collection" s

    census=$(measure_seconds "$HEAPVIS" census --pid "$target_pid")
    peak=$(measure_peak_mb "$HEAPVIS" census --pid "$target_pid")
    print_row 'census, whole command' "$census" s
    print_row '' "$(calculate "$census / $collection")" collections 1.2
    print_row 'peak memory' "$peak" MB
    print_row '' "$(calculate "$peak * 1e6 / $(jq .block_bytes "$work/info")")" 'x blocks' 1.3

    stopped=$(measure_stop_seconds)
    print_row 'target stopped, by its own clock' "$stopped" s
    print_row '' "$(calculate "$stopped / $collection")" collections 0.25
done
