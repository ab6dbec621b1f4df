#!/bin/bash
# The browser model, through the server of `serve`: the first request for each view, so that no
# cache has it. SIZES are in closures.
source test/bench/common.bash

# read_page JSON: requests a page of rows, and prints it. Leaves its seconds in $work/seconds.
read_page() {
    curl -sS --fail-with-body --noproxy '*' -w '%{stderr}%{time_total}' -d "$1" "${url}rows" \
        2>"$work/seconds"
}

# measure_page LABEL LOCATION [MEMBERS]: MEMBERS are further members of the request's JSON.
measure_page() {
    read_page "{\"location\": \"$2\"${3:+, $3}}" >"$work/page"
    print_row "$1" "$(calculate "1000 * $(cat "$work/seconds")")" ms 100
}

query_page() {
    jq -r "$1" "$work/page"
}

# read_whole_page JSON: repeats the request until the page is complete, and leaves it in $work/page.
# Prints the seconds of each request.
read_whole_page() {
    while :; do
        read_page "$1" >"$work/page"
        echo "$(<"$work/seconds")"
        [[ $(<"$work/page") =~ \"isPending\":true ]] && sleep 0.02 && continue
        [[ $(<"$work/page") =~ \"progress\":1(\.0)?[,}] ]] && break
    done
}

# measure_whole_page LABEL LOCATION [MEMBERS]
measure_whole_page() {
    local start=$EPOCHREALTIME slowest
    slowest=$(read_whole_page "{\"location\": \"$2\"${3:+, $3}}" | sort -g | tail -1)
    print_row "$1" "$(calculate "$EPOCHREALTIME - $start")" s
    print_row "  its slowest request" "$(calculate "1000 * $slowest")" ms 100
}

# measure_filter LOCATION FILTER: the sum of the requests until the count of matches is final.
measure_filter() {
    local seconds
    seconds=$(read_whole_page "{\"location\": \"$1\", \"filter\": \"$2\"}" | paste -sd+)
    print_row "The filter '$2', $(query_page .matchCount) matches" "$(calculate "1000 * ($seconds)")" ms 100
}

# wait_for_search_index LOCATION: the server indexes the view that is shown, once it is idle.
wait_for_search_index() {
    read_page "{\"location\": \"$1\"}" >/dev/null
    sleep 0.3
    until [[ $(curl -sS --noproxy '*' "${url}state" | jq .browser.percent) == 100 ]]; do
        sleep 0.1
    done
}

# Prints the slowest request from the start of an update until the new dominator tree.
measure_update() {
    curl -sS --noproxy '*' -d '{"action": "update"}' "${url}act"
    local slowest
    slowest=$(
        until [[ $(<"$work/page") =~ \"growth\" ]]; do
            read_whole_page '{"location": "dominators"}'
        done | sort -g | tail -1
    )
    print_row "The slowest request during an update" "$(calculate "1000 * $slowest")" ms 100
}

# measure_arrival LABEL LOCATION: the time from the server's start until the view is complete.
measure_arrival() {
    read_whole_page "{\"location\": \"$2\"}" >/dev/null
    print_row "$1" "$(calculate "$EPOCHREALTIME - $server_start")" s
}

# start_server: sets server_start, server_pid and url.
start_server() {
    server_start=$EPOCHREALTIME
    exec {server_out}< <(exec "$HEAPVIS" serve --no-open --pid "$target_pid" 2>/dev/null)
    server_pid=$!
    read -r -u "$server_out" url
}

# Prints the seconds until the first page, without the time that curl takes to start.
measure_first_screen() {
    start_server
    local listening_seconds
    listening_seconds=$(calculate "$EPOCHREALTIME - $server_start")
    read_page '{"location": "overview"}' >/dev/null
    calculate "$listening_seconds + $(<"$work/seconds")"
    kill "$server_pid"
    wait "$server_pid" || true
}

for size in ${SIZES:-100000 10000000}; do
    start_target "$(build_program plain/Big)" mixed "$size" +RTS -I0
    print_heading "Exploring a Map of records, in a heap of $(get_closure_count) closures"
    for ((run = 0; run < ${RUNS:-5}; run++)); do
        echo "$(RUNS=1 measure_seconds "$HEAPVIS" census --pid "$target_pid") $(measure_first_screen)"
    done >"$work/pairs"
    census_seconds=$(cut -d ' ' -f 1 "$work/pairs" | compute_median)
    print_row "A census" "$census_seconds" s
    print_row "The first screen" "$(cut -d ' ' -f 2 "$work/pairs" | compute_median)" s "$census_seconds"
    start_server
    trap 'kill "$server_pid" 2>/dev/null || true; stop_target; rm -rf "$work"' EXIT
    measure_arrival "The memory table" memory
    measure_arrival "The dominator tree" dominators
    measure_arrival "The suspects" suspects
    measure_arrival "The values" instances:Main.Order
    for view in roots threads thunks types dups; do
        read_whole_page "{\"location\": \"$view\"}" >/dev/null
    done
    print_row "All the tabs" "$(calculate "$EPOCHREALTIME - $server_start")" s

    measure_page "A filter on the dominator tree" dominators '"filter": "Map.fromList"'
    map=$(query_page '.rows[] | select(.cells[0] == "Map").links[0].location' | sed -n 1p)
    measure_page "The Map's first page" "$map"
    entry_count=$(query_page .totalCount)
    measure_page "Expanding an entry" "$map" "\"expansions\": {$(query_page '.rows[0].id | @json'): true}"
    measure_page "Its last page" "$map" "\"offset\": $((entry_count - 100))"
    entry=$(query_page '.rows[-1].links[0].location | ltrimstr("value:")')
    measure_page "An entry's referrers" "referrers:$entry"
    measure_page "An entry's path" "path:$entry"
    measure_page "A constructor's values" instances:Main.Order
    measure_page "Their last page" instances:Main.Order "\"offset\": $((entry_count - 100))"
    measure_page "A sort's first rows" "$map" '"sortColumn": "retained"'
    wait_for_search_index "$map"
    print_row "From the start to the Map's search index" "$(calculate "$EPOCHREALTIME - $server_start")" s
    for filter in 4 42 4242 42424 4242.0 just nothing 'Just 4242'; do
        measure_filter "$map" "$filter"
    done
    measure_whole_page "A list's first filter, with no index" instances:GHC.Maybe.Just '"filter": "4242"'
    measure_whole_page "Retainers" retainers:Main.Order
    measure_whole_page "A selector" 'find:con:Order'
    read_page '{"location": "query:select max(a.id + b.id) from closures a, closures b"}' >/dev/null
    measure_page "A page during a query" "$map" '"offset": 5000'
    measure_update
    kill "$server_pid"
    exec {server_out}<&-
done
