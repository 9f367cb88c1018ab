#!/bin/sh
# Boots systemd as process 1 of new namespaces, on an overlay of this machine's files that vanishes with it.
# Arguments: an empty folder, an empty cgroup, the checkout, the unit, and the Node.js program.
set -eu
if [ $$ != 1 ]; then
  echo $$ >"$2/cgroup.procs"
  exec unshare --pid --fork --kill-child --mount --net --ipc --uts --cgroup sh "$0" "$@"
fi
folder=$1 checkout=$3 unit=$4 node=$5 root=$1/root
mount -t tmpfs tmpfs "$folder"
mkdir "$folder/upper" "$folder/work" "$root"
mount -t overlay -o "lowerdir=/,upperdir=$folder/upper,workdir=$folder/work" overlay "$root"
mount -t proc proc "$root/proc"
mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t cgroup2 cgroup2 "$root/sys/fs/cgroup"
for name in dev run tmp; do mount -t tmpfs -o mode=755 tmpfs "$root/$name"; done
chmod 1777 "$root/tmp"
for name in null zero full random urandom tty; do cp -a "/dev/$name" "$root/dev/"; done
mkdir -p "$root/opt/quorate" "$root/units" "$root/old" "$root/dev/pts"
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"
mount --bind -o ro "$checkout" "$root/opt/quorate"
touch "$root/opt/node"
mount --bind -o ro "$node" "$root/opt/node"
printf '#!/bin/sh\nexec /opt/node /opt/quorate/dist/src/cli/main.js "$@"\n' >"$root/usr/local/bin/quorate"
chmod 755 "$root/usr/local/bin/quorate"
cp "$unit" "$root/units/quorate.service"
# No other unit of this machine is loaded.
for name in default sysinit basic; do printf '[Unit]\n' >"$root/units/$name.target"; done
pivot_root "$root" "$root/old"
cd /
umount --lazy /old
mount --make-rshared /
exec env -i container=other SYSTEMD_UNIT_PATH=/units /lib/systemd/systemd --system --log-target=null
