#!/bin/sh
# Writes the tree of $COMMIT in the repository at $URL to $OUT/tree.tar.
need git git
# shellcheck disable=SC2046 # One name a word. A git hook sets these for its own repository.
unset $(git rev-parse --local-env-vars | grep -v CONFIG)
export GIT_TERMINAL_PROMPT=0 GIT_HTTP_LOW_SPEED_LIMIT=1 GIT_HTTP_LOW_SPEED_TIME=60
format=sha1
[ ${#COMMIT} = 40 ] || format=sha256
git init --quiet --bare --object-format=$format repository
cd repository || exit
# Some servers hand out only what a branch or tag names.
git fetch --quiet --depth 1 -- "$URL" "$COMMIT" 2>/dev/null ||
    git fetch --quiet -- "$URL" '+refs/*:refs/fetched/*'
git cat-file -e "$COMMIT^{commit}" 2>/dev/null || {
    echo "its HEAD is $(git ls-remote -- "$URL" HEAD | head -n 1 | cut -f 1)" >&2
    exit 65
}
# The files as committed, whatever the attributes or the user's settings say.
mkdir -p info
echo '* -export-ignore -export-subst -text -eol -ident -filter -working-tree-encoding' >info/attributes
git archive --format=tar --prefix=tree/ --output="$OUT/tree.tar" "$COMMIT^{commit}"
