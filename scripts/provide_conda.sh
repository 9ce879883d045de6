#!/bin/sh
# Usage: provide_conda.sh FOLDER PACKAGE...
# Installs packages of conda-forge into FOLDER, unless just those are there.
set -eu

folder=$(realpath -m "$1")
shift
[ "$(cat "$folder/provided" 2>/dev/null)" = "$*" ] && exit 0
command -v micromamba >/dev/null || {
    echo "This needs micromamba on the PATH, to install from conda-forge: $*" >&2
    exit 1
}
echo "Installing what is missing into $folder: $*"
micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" || {
    echo "micromamba could not install $*" >&2
    exit 1
}
echo "$*" >"$folder/provided"
