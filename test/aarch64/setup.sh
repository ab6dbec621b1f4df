#!/bin/bash
# Unpacks what the AArch64 tests need into a directory. It is idempotent, and runs no package's
# scripts. Needs an x86-64 Debian with apt, patchelf and qemu-user.
#
#   guest/    Debian 13 for arm64: the machine's root file system, and the sysroot
#   cross/    Debian sid's GCC cross compiler
#   bin/      cc, ghc and pkg-config, which run on the host and build for the guest
set -euo pipefail

top=$(realpath -m "${1:?usage: setup.sh DIRECTORY}")
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
guest=$top/guest
cross=$top/cross

guest_packages=(
    linux-image-arm64 linux-image-arm64-16k busybox-static base-files bash coreutils dash diffutils
    findutils gdb-minimal grep jq libc-bin mawk procps sed util-linux fonts-dejavu-core
    ghc ghc-prof libghc-{primitive,unordered-containers,vector}-{dev,prof}
    lib{c6,glib2.0,graphviz,pango1.0,png,dw,elf,zstd,gmp,jansson,microhttpd,sqlite3,ncurses}-dev
    lib{xxhash,cmocka,vterm}-dev
)

# unpack DIRECTORY SUITE ARCHITECTURE PACKAGE...: with their dependencies.
unpack() {
    local root=$1 suite=$2 architecture=$3 state=$1.apt
    shift 3
    [[ -f $state/unpacked && $(<"$state/unpacked") == "$*" ]] && return
    mkdir -p "$root" "$state"/{lists,archives}/partial
    touch "$state/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
        >"$state/sources.list"
    local apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
        -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends --yes "$@"
    for package in "$state"/archives/*.deb; do
        [[ -e $package.unpacked ]] && continue
        dpkg-deb --fsys-tarfile "$package" | tar -x -C "$root" --keep-directory-symlink
        touch "$package.unpacked"
    done
    echo "$*" >"$state/unpacked"
}

# write_wrapper NAME COMMAND: makes bin/NAME run COMMAND.
write_wrapper() {
    printf '#!/bin/sh\n%s "$@"\n' "$2" >"$top/bin/$1"
    chmod +x "$top/bin/$1"
}

# The cross compiler needs sid's C library, which is newer than the host's.
relocate_cross_compiler() {
    local libraries=$cross/usr/lib/x86_64-linux-gnu program
    for program in "$cross"/usr/bin/aarch64-linux-gnu-{as,ld.bfd,gcc-16,objdump,strip} \
        "$cross"/usr/libexec/gcc-cross/aarch64-linux-gnu/16/{cc1,collect2}; do
        [[ $(patchelf --print-interpreter "$program") == "$libraries"/* ]] ||
            patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" \
                --force-rpath --set-rpath "$libraries" "$program"
    done
    write_wrapper cc "exec '$cross/usr/bin/aarch64-linux-gnu-gcc-16' --sysroot='$guest'"
    write_wrapper pkg-config "PKG_CONFIG_SYSROOT_DIR='$guest' \
PKG_CONFIG_LIBDIR='$guest/usr/lib/aarch64-linux-gnu/pkgconfig:$guest/usr/share/pkgconfig' \
exec pkg-config"
}

# GHC runs under qemu-user, and calls the cross compiler to assemble and link. Its package database
# gets the paths of the tree, which are the same on the host and in the machine.
relocate_ghc() {
    local ghc=$guest/usr/lib/ghc libdir=$top/ghc-libdir conf database
    local emulator="qemu-aarch64 -cpu neoverse-n1 -L '$guest'"
    [[ $top/bin/ghc -nt $guest.apt/unpacked ]] && return
    mkdir -p "$libdir/package.conf.d"
    find "$ghc/lib" -mindepth 1 -maxdepth 1 ! -name package.conf.d ! -name settings \
        -exec ln -sft "$libdir" {} +
    sed -e "s|aarch64-linux-gnu-gcc|$top/bin/cc|" -e "s|aarch64-linux-gnu-|$cross/usr/bin/&|" \
        "$ghc/lib/settings" >"$libdir/settings"
    for conf in "$guest"/var/lib/ghc/package.conf.d/*.conf; do
        sed -E "s# (/usr/lib/(ghc|haskell-packages))# $guest\1#g" "$conf" \
            >"$libdir/package.conf.d/${conf##*/}"
    done
    for database in "$libdir/package.conf.d" "$guest/var/lib/ghc/package.conf.d"; do
        sh -c "$emulator '$ghc/bin/ghc-pkg' recache --package-db '$database' \
            --global-package-db '$libdir/package.conf.d'"
    done
    write_wrapper ghc "exec $emulator '$ghc/bin/ghc' -B'$libdir'"
}

mkdir -p "$top/bin"
unpack "$cross" sid amd64 gcc-16-aarch64-linux-gnu
unpack "$guest" trixie arm64 "${guest_packages[@]}"
relocate_cross_compiler
relocate_ghc
