#!/bin/bash
# Types: the first use of a compiler, a project of 500 modules, and a warm cache.
# shellcheck source=test/bench/common.bash
source test/bench/common.bash

export XDG_CACHE_HOME=$work/cache

# generate_project DIRECTORY MODULE_COUNT: two types in each module, and a live value of one.
generate_project() {
    local index imports='' statements=''
    mkdir -p "$1"
    for ((index = 0; index < $2; index++)); do
        cat >"$1/M$index.hs" <<END
module M$index where
import Data.Map (Map)
import Data.Text (Text)
data R$index = R$index {count :: !Int, price :: !Double, names :: Map Int Text}
data S$index = Number$index !Int | Name$index Text | Blank$index
END
        imports+="import M$index"$'\n'
        statements+="  _ <- newStablePtr \$! R$index 1 2 mempty"$'\n'
    done
    printf 'import Foreign\nimport System.IO\n%smain = do\n%s  %s\n' "$imports" "$statements" \
        'putStrLn "ready" >> hFlush stdout >> isEOF' >"$1/Main.hs"
}

# measure_overhead_ms COMMAND...: how much longer it takes than with --no-types.
measure_overhead_ms() {
    calculate "($(RUNS=21 measure_seconds "$@") - $(RUNS=21 measure_seconds "$@" --no-types)) * 1000"
}

project=$PROGRAMS/many-modules
if [ ! -x "$project/main" ]; then
    generate_project "$project" 500
    "$GHC" -v0 -j -i"$project" -outputdir "$project/main.o" "$project/Main.hs" -o "$project/main"
fi

print_heading "Types"
start_target "$(build_program dwarf/Shop)"
picture=("$HEAPVIS" --pid "$target_pid" --root App.cache -o "$work/picture.svg")
print_row "A picture, on the first use of a compiler" "$(RUNS=1 measure_seconds "${picture[@]}")" s 6
print_row "Added to a picture, with a warm cache" "$(measure_overhead_ms "${picture[@]}")" ms 20

start_target "$project/main"
dominators=("$HEAPVIS" dominators --pid "$target_pid")
print_row "dominators of a project of 500 modules, at first" \
    "$(RUNS=1 measure_seconds "${dominators[@]}")" s 3
print_row "Added to that, with a warm cache" "$(measure_overhead_ms "${dominators[@]}")" ms
print_row "Added to one of its values" \
    "$(measure_overhead_ms "$HEAPVIS" --pid "$target_pid" --root con:R7)" ms 20
