#!/bin/sh
# Usage: all_versions.sh FOLDER
# Fetches each CUPTI release from conda-forge into FOLDER, and checks the agent against it.
set -eu

command -v micromamba >/dev/null || {
    echo "This check needs micromamba, to fetch CUPTI's releases." >&2
    exit 1
}
for version in 12.1 12.2 12.4 12.6 12.8 12.9 13.1 13.2; do
    [ -d "$1/$version" ] || micromamba create --quiet --yes --prefix "$1/$version" \
        --channel conda-forge "cuda-cupti-dev=$version" cuda-cudart-dev cuda-nvcc-dev_linux-64
    python3 "$(dirname "$0")/check_abi.py" "$1/$version"
done
