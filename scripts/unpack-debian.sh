#!/bin/sh
# Usage: unpack-debian.sh FOLDER PACKAGE...
# Unpacks the system's packages, and whatever they need that is missing, in FOLDER. It needs no
# root, because apt gets lists and a cache of its own.
set -eu
folder=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$folder" "$work/lists/partial" "$work/archives/partial"

# The system's hooks would try to write to its own folders.
printf '#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n' >"$work/conf"
own_apt() {
    apt-get -qq -c "$work/conf" -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" \
        -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)" "$@"
}
own_apt update
own_apt install --download-only --reinstall --no-install-recommends "$@"
for package in "$work"/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder"
done
