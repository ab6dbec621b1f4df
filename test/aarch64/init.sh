#!/busybox sh
# The first process of the machine that boot.sh starts.
# shellcheck shell=dash disable=SC1091,SC2154 # boot.sh writes /paths, which sets the variables.
set -e
. /paths

# mount_share TAG DIRECTORY
mount_share() {
    /busybox mkdir -p "$2"
    /busybox mount -t 9p -o trans=virtio,msize=512000,cache=loose "$1" "$2"
}

/busybox mkdir -p /proc /sys /dev /tmp /root
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sysfs /sys
/busybox mount -t devtmpfs devtmpfs /dev
/busybox mount -t tmpfs tmpfs /tmp
/busybox mkdir /dev/pts
/busybox mount -t devpts devpts /dev/pts
for module in /*.ko; do
    [ ! -e "$module" ] || /busybox insmod "$module"
done
mount_share work "$working_directory"
mount_share guest "$guest"
mount_share result /result
/busybox ln -s "$guest/usr" "$guest/etc" "$guest/var" usr/bin usr/lib /
/busybox ln -s /proc/self/fd /dev/fd
/busybox ln -s /dev/vport* /dev/host-make
/busybox ip link set lo up

cd "$working_directory"
status=0
HOME=/root PATH=/overrides:/usr/bin LANG=C.UTF-8 bash /command </dev/null || status=$?
echo "$status" >/result/status
sync
/busybox poweroff -f
