#!/bin/sh
# Measures a pull request against its merge base, and prints the run file. It is never trusted.
set -eu
etalon=$1 request=$2 url=$3 base=$4 head=$5 build=$6
shift 6
exec 3>&1 1>&2

work=$(mktemp -d "$HOME/work.XXXXXX")
cd "$work"
export TMPDIR="$work" ETALON_HOST_LOCK="$work/lock" GIT_TERMINAL_PROMPT=0
git config --global safe.directory '*'
git init --quiet --bare repository
git -C repository remote add -- origin "$url"
git -C repository fetch --quiet --no-tags origin "$base" "$head"
base=$(git -C repository merge-base "$base" "$head") || {
    echo "the pull request shares no commit with its base"
    exit 1
}

for side in "base@$base" "head@$head"; do
    name=$(printf %.17s "$side") engine=./${side%@*}
    git -C repository worktree add --quiet --detach "$work/$engine" "${side#*@}"
    git -C "$engine" submodule --quiet update --init --recursive --depth 1
    if [ -n "$build" ]; then
        mkdir "$engine.out"
        (cd "$engine" && OUT=$work/$engine.out sh -ec "$build") || {
            echo "$name does not build"
            exit 1
        }
    fi
    set -- "$@" "$name"
done

# A benchmark that fails is in the run file, and so in the report.
"$etalon" --workspace . run-request "$request" "$@" >&3
