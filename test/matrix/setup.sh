#!/bin/bash
# Sets up other compilers, and programs that they built, in a directory. It is idempotent.
# The compilers are DIRECTORY/bin/ghc-VERSION, and the programs DIRECTORY/NAME-VERSION/bin/NAME.
# Needs root, debootstrap, patchelf and micromamba.
set -euo pipefail

matrix_directory=$(realpath -m "${1:?usage: setup.sh DIRECTORY}")
debian_suites=${DEBIAN_SUITES-trixie sid}
pandocs=${PANDOCS-2.11.4 3.1.3 3.7.0.2 3.12.1}
# GHC 9.8 built these. No compiler of that release is packaged.
programs=${CONDA_PROGRAMS-${pandocs:+shellcheck=0.11.0 pandoc-crossref=0.3.22}}
debian_packages=(ghc ghc-prof libghc-{primitive,unordered-containers,vector}-{dev,prof})

# write_wrapper VERSION COMMAND: makes bin/ghc-VERSION run COMMAND.
write_wrapper() {
    printf '#!/bin/sh\n%s "$@"\n' "$2" >"$matrix_directory/bin/ghc-$1"
    chmod +x "$matrix_directory/bin/ghc-$1"
}

install_debian() {
    local suite=$1 root=$matrix_directory/$1
    [[ -x $root/usr/bin/apt-get ]] || debootstrap --variant=minbase "$suite" "$root"
    dpkg-query --admindir="$root/var/lib/dpkg" -s "${debian_packages[@]}" &>/dev/null ||
        DEBIAN_FRONTEND=noninteractive unshare --mount --mount-proc="$root/proc" \
            chroot "$root" apt-get install -y --no-install-recommends "${debian_packages[@]}"
}

# Makes a Debian tree's GHC run outside it, so that it sees this machine's files and its programs
# can be read like any other. It and they use the tree's C library, which is newer than ours.
relocate_debian() {
    local root=$matrix_directory/$1 version
    local ghc=$root/usr/lib/ghc libs=$root/usr/lib/x86_64-linux-gnu top=$root/relocated
    version=$(dpkg-query --admindir="$root/var/lib/dpkg" -Wf '${source:Upstream-Version}' ghc)
    [[ -x $matrix_directory/bin/ghc-$version ]] && return
    local loader=$libs/ld-linux-x86-64.so.2 haskell_libs=("$ghc"/lib/x86_64-linux-ghc-*)

    mkdir -p "$top/bin" "$top/lib/package.conf.d"
    find "$ghc/lib" -mindepth 1 -maxdepth 1 ! -name package.conf.d ! -name settings \
        -exec ln -sft "$top/lib" {} +
    for program in ghc ghc-pkg; do
        patchelf --set-interpreter "$loader" --set-rpath "${haskell_libs[0]}:$libs" \
            --output "$top/bin/$program" "$ghc/bin/$program-$version"
        chmod +x "$top/bin/$program"
    done

    local compile="--sysroot=$root -B$libs -L$libs"
    local link="$compile -Wl,--dynamic-linker=$loader -Wl,-rpath,$libs"
    sed -e "s|\"C compiler flags\", \"|&$compile |" -e "s|\"C compiler link flags\", \"|&$link |" \
        "$ghc/lib/settings" >"$top/lib/settings"

    write_wrapper "$version" "exec '$top/bin/ghc' -B'$top/lib'"
}

# Copies a Debian tree's package database to its relocated GHC, with paths that resolve outside it.
register_packages() {
    local root=$matrix_directory/$1
    local database=$root/relocated/lib/package.conf.d
    for conf in "$root"/var/lib/ghc/package.conf.d/*.conf; do
        sed -E "s# (/usr/lib/(ghc|haskell-packages))# $root\1#g" "$conf" >"$database/${conf##*/}"
    done
    "$root/relocated/bin/ghc-pkg" recache --global-package-db "$database" --global
}

# install_conda NAME PACKAGE
install_conda() {
    [[ -d $matrix_directory/$1/bin ]] || micromamba create -qy -p "$matrix_directory/$1" -c conda-forge "$2"
}

# conda-forge's GHC comes with no package cache, and its GHCi cannot load conda's C library.
install_ghc_8_10() {
    local root=$matrix_directory/ghc810
    [[ -x $matrix_directory/bin/ghc-8.10.7 ]] && return
    install_conda ghc810 ghc=8.10.7
    "$root/bin/ghc-pkg" recache
    sed -Ei 's/x86_64-(conda|unknown)-linux-gnu-/x86_64-linux-gnu-/' "$root/lib/ghc-8.10.7/settings"
    write_wrapper 8.10.7 "exec '$root/bin/ghc'"
}

mkdir -p "$matrix_directory/bin"
[[ -z ${OLD_GHC-yes} ]] || install_ghc_8_10
for suite in $debian_suites; do
    install_debian "$suite"
    relocate_debian "$suite"
    register_packages "$suite"
done
for version in $pandocs; do
    install_conda "pandoc-$version" "pandoc=$version"
done
for package in $programs; do
    install_conda "${package/=/-}" "$package"
done
