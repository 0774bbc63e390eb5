#!/bin/sh
# One attempt at one shard. What its script prints is the result, and the first whole one stands.
set -eu
shard=$1/$SLURM_ARRAY_TASK_ID
[ ! -e "$shard.done" ] || exit 0

echo "attempt on $SLURMD_NODENAME"
attempt=$shard.$SLURMD_NODENAME.$$
SCRATCH=$(mktemp -d)
export SCRATCH
trap 'rm -rf "$SCRATCH" "$attempt"' EXIT
trap 'exit 143' TERM
sh -e "$shard.sh" >"$attempt"
sync "$attempt"
ln "$attempt" "$shard.done" || [ -e "$shard.done" ]
