#!/bin/sh
# Usage: install-uv.sh PYTHON FOLDER
# Puts uv in FOLDER/bin, with whichever pip can be had. Nothing outside FOLDER changes.
set -eu
python=$1
folder=$2
mkdir -p "$folder/bin"

if found=$(command -v uv) && "$found" --version >/dev/null 2>&1; then
    exec ln -sf "$found" "$folder/bin/uv"
fi
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 8))'; then
    echo "Ablatio needs Python 3.11 or newer. Name one with: make PYTHON=/path/to/python" >&2
    exit 1
fi

trap 'rm -rf "$folder/pip"' EXIT
if "$python" -m pip --version >/dev/null 2>&1; then
    :
elif "$python" -m venv "$folder/pip" >/dev/null 2>&1; then
    python=$folder/pip/bin/python
elif command -v apt-get >/dev/null; then
    # Debian and Ubuntu ship Python with neither pip nor ensurepip.
    sh "$(dirname "$0")/unpack-debian.sh" "$folder/pip" python3-pip
    export PYTHONPATH="$folder/pip/usr/lib/python3/dist-packages"
else
    echo "$python has neither pip nor ensurepip. Install pip or uv, then try again." >&2
    exit 1
fi
PIP_ROOT_USER_ACTION=ignore PIP_REQUIRE_VIRTUALENV=false PIP_USER=false \
    "$python" -m pip install --quiet --disable-pip-version-check --upgrade --target "$folder" uv
