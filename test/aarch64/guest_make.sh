#!/bin/sh
# The emulated machine's `make OPTION... TARGET`. The host makes TARGET, which is much faster there.
exec 3<>/dev/host-make
shift $(($# - 1))
echo "$1" >&3
read -r status <&3
exit "$status"
