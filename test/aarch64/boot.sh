#!/bin/bash
# Boots an emulated AArch64 machine, runs a command in it, and exits with the command's status.
# The machine has no disk and no network device. It sees the guest tree of setup.sh, read-only, and
# the working directory, each at the same path as the host does. Its `make` runs $GUEST_MAKE on the
# host.
set -euo pipefail

usage='usage: boot.sh DIRECTORY KERNEL COMMAND...'
guest=$(realpath "${1:?$usage}")/guest
kernel=${2:?$usage}
shift 2

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch"/{initramfs/overrides,result}

# Another kernel than Debian's must have 9P over virtio built in.
modules=$guest/usr/lib/modules/${kernel##*/vmlinuz-}
index=0
for name in netfs 9pnet 9pnet_virtio 9p; do
    [[ -d $modules ]] || break
    index=$((index + 1))
    xz -dc "$(find "$modules" -name "$name.ko.xz")" >"$scratch/initramfs/$index-$name.ko"
done
cp "$guest/usr/bin/busybox" "$scratch/initramfs"
cp "$(dirname "$0")/init.sh" "$scratch/initramfs/init"
cp "$(dirname "$0")/guest_make.sh" "$scratch/initramfs/overrides/make"
printf 'guest=%q\nworking_directory=%q\n' "$guest" "$PWD" >"$scratch/initramfs/paths"
printf '%q ' "$@" >"$scratch/initramfs/command"
(cd "$scratch/initramfs" && find . | cpio --quiet -o -H newc) >"$scratch/initramfs.cpio"

# QEMU holds the FIFO of requests open, so this loop ends when QEMU does.
mkfifo "$scratch"/make.{in,out}
while read -r target; do
    status=0
    $GUEST_MAKE -s "$target" </dev/null >&2 || status=$?
    echo "$status"
done <"$scratch/make.out" >"$scratch/make.in" &

share=local,security_model=none,multidevs=remap
qemu-system-aarch64 -machine virt -cpu "${QEMU_CPU_MODEL:-neoverse-n1}" -smp 2 -m 4G -nodefaults \
    -nic none -display none -serial stdio -no-reboot \
    -kernel "$kernel" -initrd "$scratch/initramfs.cpio" \
    -append 'console=ttyAMA0 quiet loglevel=1 panic=-1 mitigations=off' \
    -chardev "pipe,id=make,path=$scratch/make" -device virtio-serial-pci \
    -device virtserialport,chardev=make \
    -virtfs "$share,mount_tag=guest,path=$guest,readonly=on" \
    -virtfs "$share,mount_tag=work,path=$PWD" \
    -virtfs "$share,mount_tag=result,path=$scratch/result" </dev/null
status=$(<"$scratch/result/status")
exit "$status"
