#!/bin/sh
# Usage: run.sh BUILD
# Traces demo.cu or, if that cannot be done here, collects the spool that a run of it left.
set -eu

build=$1
trace=$build/demo.db
wheels=$PWD/$build/cuda

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

has_gpu() { nvidia-smi -L 2>/dev/null | grep -q '^GPU'; }

# NVIDIA's own wheels hold the compiler and CUPTI, and leave the driver and the system alone.
provide_compiler() {
    PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
    command -v nvcc >/dev/null && return
    export CUDA_HOME="$wheels/nvidia/cu13" NVCC_FLAGS="-L$wheels/nvidia/cu13/lib"
    PATH=$PATH:$CUDA_HOME/bin
    command -v nvcc >/dev/null && return
    echo "Installing what is missing into $wheels: NVIDIA's nvcc, CUDA runtime and CUPTI 13.0"
    pip3 install --quiet --target "$wheels" 'cuda-toolkit[nvcc,nvvm,crt,cudart,cccl,cupti,nvtx]==13.0.*'
}

if ! has_gpu; then
    reason="This machine has no NVIDIA GPU"
elif ! provide_compiler || ! ${MAKE:-make} -s "$build/demo" || ! "$build/demo" >/dev/null; then
    reason="The demo program could not be built or run here"
else
    reason=
fi

if [ -z "$reason" ]; then
    show "$build/gputap" record --force -o "$trace" -- "$build/demo"
else
    printf '\n%s, so this collects a spool that demo/demo.cu left on a real one.\n' "$reason"
    show "$build/gputap" collect demo/spool --force -o "$trace"
    show "$build/gputap" report "$trace"
fi

sql='select short_name, count(*), sum(duration_ns) from kernels group by 1 order by 3 desc'
printf "\n\$ %s query %s '%s'\n" "$build/gputap" "$trace" "$sql"
"$build/gputap" query "$trace" "$sql"
