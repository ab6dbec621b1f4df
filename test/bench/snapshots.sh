#!/bin/bash
# Snapshots and ghc-debug. The socket is that of test/mock_ghc_debug, which answers as ghc-debug's stub does.
source test/bench/common.bash

stub=$tools/mock-stub
big=$(build_program plain/Big)

get_megabytes() {
    calculate "$(stat -c %s "$1") / 1e6"
}

print_heading "Snapshots of 10 million closures"
start_target "$big" mixed 10000000
collection=$(measure_collection_seconds)
saving=$(measure_seconds "$HEAPVIS" snapshot --pid "$target_pid" -o "$work/big.hvs")
"$stub" --pid "$target_pid" --export "$work/big.snapshot"
stop_target
ours=$(measure_seconds "$HEAPVIS" census "$work/big.hvs")
theirs=$(measure_seconds "$HEAPVIS" census "$work/big.snapshot")
print_row "One major collection" "$collection" s
print_row "snapshot --pid" "$saving" s
print_row "  in collections" "$(calculate "$saving / $collection")" times
print_row "Size of the .hvs file" "$(get_megabytes "$work/big.hvs")" MB
print_row "Size of the same heap in ghc-debug's format" "$(get_megabytes "$work/big.snapshot")" MB
print_row "census of the .hvs file" "$ours" s
print_row "  in collections" "$(calculate "$ours / $collection")" times
print_row "census of ghc-debug's file" "$theirs" s
print_row "  against the .hvs file" "$(calculate "$theirs / $ours")" times 2
print_row "Text form of one root in the .hvs file" "$(measure_seconds "$HEAPVIS" "$work/big.hvs" --root sp:23)" s
rm "$work/big.snapshot"

for shape in mixed varied; do
    print_heading "snapshot --root of nearly all of a $shape heap of 10 million closures"
    start_target "$big" "$shape" 10000000 +RTS -I0
    whole=("$HEAPVIS" snapshot --pid "$target_pid" -o "$work/big.hvs")
    partial=("${whole[@]}" --root sp:23)
    print_row "Time against a whole snapshot" \
        "$(calculate "$(measure_seconds "${partial[@]}") / $(measure_seconds "${whole[@]}")")" times 2
    print_row "Memory against that" \
        "$(calculate "$(measure_peak_mb "${partial[@]}") / $(measure_peak_mb "${whole[@]}")")" times 2
done

# ghc-debug 0.6 takes 3.7 s for this census where a collection of the heap takes 0.015 s.
ghc_debug_collections=247

print_heading "ghc-debug's socket, 1 million closures"
start_target "$big" mixed 1000000
collection=$(measure_collection_seconds)
"$stub" --pid "$target_pid" --export "$work/small.snapshot"
start_target "$stub" --file "$work/small.snapshot" --listen "$work/socket"
census=$(measure_seconds "$HEAPVIS" census --socket "$work/socket")
read -r _ pauses requests paused <<<"$(send_line state)"
print_row "census --socket" "$census" s
print_row "  in collections (ghc-debug: $ghc_debug_collections)" "$(calculate "$census / $collection")" times \
    "$(calculate "$ghc_debug_collections / 10")"
print_row "Time for which the target is paused" "$paused" s
print_row "Requests" "$(calculate "$requests / $pauses")" requests
