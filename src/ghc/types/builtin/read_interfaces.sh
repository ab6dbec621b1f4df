#!/bin/bash
# Prints the layouts in a compiler's interface files for the packages of the built-in table: one
# table for each module, as src/haskell/InterfaceReader.hs writes it. Run it from the project's root.
set -euo pipefail

ghc=${1:?usage: read_interfaces.sh GHC BUILD_DIRECTORY}
build_directory=${2:?usage: read_interfaces.sh GHC BUILD_DIRECTORY}
libdir=$("$ghc" --print-libdir)

# get_field FILE NAME prints the first word of a field in a package's registration.
get_field() {
    awk -v name="$2:" '{ for (i = 1; i <= NF; i++) { if (found) { print $i; exit } found = $i == name } }' "$1"
}

list_modules() {
    local registration name unit directory
    for registration in "$("$ghc" --print-global-package-db)"/*.conf; do
        name=$(get_field "$registration" name)
        unit=$(get_field "$registration" id)
        case $name in
        base | ghc-bignum | ghc-internal | ghc-prim) unit=$name ;;
        integer-gmp) # From 1.1 it only re-exports ghc-bignum.
            [[ $unit == integer-gmp-1.0.* ]] || continue
            unit=integer-wired-in
            ;;
        array | bytestring | containers | primitive | stm | text | time | unordered-containers | vector) ;;
        *) continue ;;
        esac
        directory=$(get_field "$registration" import-dirs)
        find "${directory/\$\{pkgroot\}/$libdir}" -name '*.hi' -printf "$unit %P\n"
    done | sed 's/\.hi$//; s|/|.|g' | LC_ALL=C sort
}

mkdir -p "$build_directory"
"$ghc" -v0 -dynamic -package-env - -package ghc -outputdir "$build_directory" \
    src/haskell/InterfaceReader.hs -o "$build_directory/reader"
list_modules | "$build_directory/reader" "$libdir"
