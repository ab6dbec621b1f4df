#!/bin/bash
# GHCi: what eval adds to its own time, what its commands take, and how soon its page is painted,
# with a small heap and with a large one.
# shellcheck source=test/bench/common.bash
source test/bench/common.bash

export HEAPVIS_GHCI="$GHC --interactive" BROWSER=true

# A default-sized picture: a map that fills the node budget, with a thunk in each node.
statements=('import qualified Data.Map as M'
    'let m = M.fromList [(k, k * k) | k <- [1 .. 1000 :: Int]]' 'M.size m')
grow=('let big = [1 .. 10000000 :: Int]' 'length big')

# report_eval LABEL STATEMENT...
report_eval() {
    local label=$1 options=() statement alone
    for statement in "${@:2}"; do options+=(-e "$statement"); done
    alone=$(measure_seconds "$GHC" --interactive -ignore-dot-ghci "${options[@]}")
    print_row "GHCi alone, $label" "$alone" s
    print_row '  eval adds, for text' "$(calculate "$(measure_seconds "$HEAPVIS" eval "${options[@]}" m) - $alone")" s 0.3
    print_row '  eval adds, for SVG' \
        "$(calculate "$(measure_seconds "$HEAPVIS" eval "${options[@]}" m -o "$work/m.svg") - $alone")" s 0.3
}

# report_page LABEL STATEMENT...
report_page() {
    print_heading "From the prompt or a click until the page has painted 150 boxes, $1"
    "$tools/bench-page" ghci "$(printf '%s\n' "${@:2}")" | print_rows ms 200
}

# report_commands LABEL STATEMENT...: a command's time is the mean of twenty in a row.
report_commands() {
    local command start index
    print_heading "GHCi's commands, $1"
    start_target sh -c 'echo ready; exec "$@" 2>/dev/null' sh "$HEAPVIS" ghci -v0 -ignore-dot-ghci
    wait_for_lines "${@:2}"
    for command in ':printHeap m' ':view m' :update ':eval tN' ":export $work/m.svg"; do
        start=$EPOCHREALTIME
        for index in {0..19}; do wait_for_lines "${command/%tN/t$index}"; done
        print_row "${command//$work\//}" "$(calculate "($EPOCHREALTIME - $start) * 1000 / 20")" ms 200
    done
    for command in census dominators report; do
        print_row ":! heapvis $command" "$(RUNS=3 measure_seconds wait_for_lines ":! '$HEAPVIS' $command")" s
    done
    stop_target
}

# wait_for_lines LINE...: types them, and waits until GHCi has run them all.
wait_for_lines() {
    local line
    line=$(send_line "$(printf '%s\n' "$@" ':! echo done')")
    while [ "$line" != 'done' ]; do read -r -u "$target_out" line; done
}

print_heading 'eval, on a map of 1,000 thunks'
report_eval 'small heap' "${statements[@]}"
RUNS=3 report_eval 'heap of 400 MB' "${statements[@]}" "${grow[@]}"

print_heading 'eval, on a chain of 100,000 interpreted thunks'
print_row 'As expressions, with the start of GHCi' "$(RUNS=3 measure_seconds "$HEAPVIS" eval \
    -e 'let go z n = if n == (0 :: Int) then Just z else go (z + n) (n - 1)' \
    -e 'Just total <- return (go 0 100000)' total --max-nodes 300000)" s

print_heading 'eval --trace, 203 frames with a stack up to 101 deep'
for format in txt html svg; do
    print_row "As $format" "$(RUNS=3 measure_seconds "$HEAPVIS" eval -l examples/Folds.hs \
        --trace 'sumRight [1 .. 100]' -o "$work/trace.$format")" s 5
done

print_heading 'doc, 30 figures of two versions of a map'
for index in {1..30}; do
    printf '%s\n' '```heapvis' 'import qualified Data.Map as M' \
        "let old = M.fromList (zip [1 .. 7 :: Int] ['a' ..]); new = M.insert $index 'z' old" \
        'old == new' ':view old' ':view new' ":export $index.svg --compact --width 240pt" '```'
done >"$work/maps.md"
print_row 'Added to the start-up of GHCi' "$(calculate "$(RUNS=3 measure_seconds "$HEAPVIS" doc "$work/maps.md") - \
    $(measure_seconds "$GHC" --interactive -ignore-dot-ghci -e '()')")" s 3

report_commands 'small heap' "${statements[@]}"
report_commands 'heap of 400 MB' "${statements[@]}" "${grow[@]}"
report_page 'small heap' "${statements[@]}"
report_page 'heap of 400 MB' "${statements[@]}" "${grow[@]}"
