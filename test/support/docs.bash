# The environment in which docs_test.c runs the commands of a page. docs/development.md says how to
# write a page. This starts in the project's root, and changes to the empty directory $1.
set -euo pipefail

top=$PWD
cd "$1"
export HOME=$PWD/home PATH=${HEAPVIS%/*}:$PATH BROWSER=true
unset HEAPVIS_TARGET
pid=4242 address=0x42001f0030 started=() count=0
trap 'kill "${started[@]}" 2>/dev/null || true' EXIT

# program WAY/NAME: builds a Haskell program, and prints its path.
program() {
    (cd "$top" && mkdir -p "$PROGRAMS/${1%/*}" &&
        MAKEFLAGS='' flock "$PROGRAMS/$1.lock" make -srf mk/programs.mk "$PROGRAMS/$1" >&2 &&
        realpath "$PROGRAMS/$1")
}

# start WAY/NAME [ARGUMENT...]: starts it, and waits for the line "ready". It is then process 4242.
start() {
    local path line='' pipe=$HOME/$((++count))
    path=$(program "$1")
    mkfifo "$pipe.in" "$pipe.out"
    "$path" "${@:2}" <"$pipe.in" >"$pipe.out" &
    pid=$!
    started+=("$pid")
    exec {to_program}>"$pipe.in" {from_program}<"$pipe.out"
    until [ "$line" = ready ]; do read -r -u "$from_program" line; done
}

# send_line LINE: sends that program a line, and prints its response.
send_line() {
    local line
    echo "$1" >&"$to_program"
    read -r -u "$from_program" line
    echo "$line"
}

# run_documented STATUS COMMAND [OUTPUT]: runs a command of the page, with the real pid and address
# substituted. It must exit with STATUS, and print OUTPUT if that is present.
run_documented() {
    local command=${2//4242/$pid} status=0
    eval "${command//0x42001f0030/$address}" >"$HOME/output" 2>&1 </dev/null || status=$?
    if [ "$status" != "$1" ]; then
        fail_page "\$ $2" "$(tail -20 "$HOME/output")" "The exit status was $status, not $1."
    elif [ $# -gt 2 ] && ! printf %s "$3" | diff -u - "$HOME/output" >&2; then
        fail_page "\$ $2" "The output differs, as above."
    fi
}

# run_in_ghci LINES: GHCi must report no error.
run_in_ghci() {
    printf %s "${1//4242/$pid}" | heapvis ghci -v0 -ignore-dot-ghci >"$HOME/output" 2>&1
    if grep -Eq 'error:|^heapvis: |unknown command|\*\*\* Exception' "$HOME/output"; then
        fail_page "$1" "$(cat "$HOME/output")"
    fi
}

check_compiles() {
    cc -std=c11 -Wall -Wextra -Werror -fsyntax-only -I"$top/include" -xc - <<<"$1"
}

fail_page() {
    printf '%s\n' "$@" >&2
    exit 1
}

mkdir home
cp -r "$top/examples" .
cp "$top/test/data/profiles/plain-902-pa.prof" app.prof
cp app.prof before.prof
cp "$top/test/data/profiles/plain-966-pj.prof" after.prof
cp "$top/test/data/timelines/pipeline-902-hT.hp" app.hp
heapvis fold app.prof -o app.folded

start dwarf/Shop
send_line grow >/dev/null
heapvis snapshot --pid "$pid" -o before.hvs
address=$(send_line grow)
heapvis snapshot --pid "$pid" -o after.hvs
cp after.hvs heap.hvs
