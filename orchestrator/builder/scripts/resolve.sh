#!/bin/sh
# Writes apt's record of each package that the request needs to $OUT/packages. It keeps
# its own state, so that what this machine has installed plays no part.
mirrors=$(debian_mirrors)
mirror=$(echo "$mirrors" | head -n 1)
options=
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
[ ! -e $keyring ] || options="[signed-by=$keyring]"
for suite in $SUITES; do
    echo "deb $options $mirror $suite main"
done >sources.list

mkdir -p lists/partial cache/archives/partial none
: >status
cat >apt.conf <<CONF
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
#clear APT::Default-Release;
APT::Architecture "$ARCHITECTURE";
APT::Architectures { "$ARCHITECTURE"; };
APT::Install-Recommends "false";
APT::Install-Suggests "false";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Dir::Etc::SourceList "$PWD/sources.list";
Dir::Etc::SourceParts "$PWD/none";
Dir::Etc::Preferences "$PWD/status";
Dir::Etc::PreferencesParts "$PWD/none";
Dir::State "$PWD";
Dir::State::Lists "$PWD/lists";
Dir::State::status "$PWD/status";
Dir::Cache "$PWD/cache";
Dir::Cache::pkgcache "pkgcache.bin";
CONF

apt-get -c apt.conf -qq update --error-on=any
xargs -d '\n' apt-get -c apt.conf -qq --print-uris "$ACTION" -- <request >uris || exit 2
# Each file is named NAME_VERSION_ARCHITECTURE.deb.
awk '{ split($2, part, "_"); gsub("%3a", ":", part[2]); print part[1] "=" part[2] }' uris |
    xargs apt-cache -c apt.conf show >"$OUT/packages"
