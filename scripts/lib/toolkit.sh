# shellcheck shell=bash
# Chooses the CUDA toolkit, and installs one where none suits. Version numbers only say which to try first: a toolkit
# suits if it builds a small program here, for this machine's GPU. A toolkit is named by its prefix, which has bin/nvcc.

# shellcheck source=install.sh
. "$(dirname "${BASH_SOURCE[0]}")/install.sh"

wheels_prefix=$data_folder/toolkit/nvidia/cu13
cuda_12_prefix=$data_folder/toolkit12

nvdisasm_wheel=nvidia-cuda-nvdisasm==13.2.86
# 13.0 is what the simulator is measured against. 13.4 is for the glibc and gcc that came after it.
declare -A wheels_of=(
    [13.0]="nvidia-cuda-nvcc==13.0.88 nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88
        nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 nvidia-cuda-profiler-api==13.0.85
        nvidia-cublas==13.1.0.3 nvidia-curand==10.4.0.35 $nvdisasm_wheel"
    [13.4]="nvidia-cuda-nvcc==13.4.92 nvidia-cuda-nvrtc==13.4.92 nvidia-cuda-crt==13.4.92 nvidia-nvvm==13.4.92
        nvidia-cuda-runtime==13.4.92 nvidia-cuda-cccl==13.3.4.3.1 nvidia-cuda-profiler-api==13.4.92
        nvidia-cublas==13.8.0.4 nvidia-curand==10.4.4.72 nvidia-cuda-nvdisasm==13.4.92"
)
# NVIDIA's wheels of CUDA 12 have no nvcc, so this one is conda-forge's.
cuda_12_packages=(cuda-version=12.9 cuda-nvcc-impl cuda-nvrtc-dev cuda-cudart-dev cuda-cudart-static cuda-profiler-api
    cuda-nvdisasm libcublas-dev libcurand-dev)

# Sets gcc_major, glibc_minor, and of the first GPU, if some toolkit can use it, gpu_architecture and gpu_needs_12.
survey_machine() {
    local compiler=${NVCC_CCBIN:-g++} version gpu
    [[ ! -d $compiler ]] || compiler+=/g++
    version=$("$compiler" -dumpversion 2>/dev/null) || true
    gcc_major=${version%%[!0-9]*}
    glibc_minor=0 gpu_architecture="" gpu_needs_12=""
    [[ ! $(getconf GNU_LIBC_VERSION 2>/dev/null) =~ \ 2\.([0-9]+) ]] || glibc_minor=${BASH_REMATCH[1]}

    gpu=$(timeout 20 nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>&1 </dev/null) || true
    [[ $gpu =~ ^([0-9]+)[0-9.]*,\ ([0-9]+)\.([0-9]) ]] || return 0
    local driver=${BASH_REMATCH[1]} architecture=${BASH_REMATCH[2]}${BASH_REMATCH[3]}
    ((driver >= 525 && architecture >= 50)) || return 0 # what CUDA 12 needs
    gpu_architecture=$architecture
    ((driver >= 580 && architecture >= 75)) || gpu_needs_12=yes
}

# version_of PREFIX: prints such as 13.0, or nothing.
version_of() { "$1/bin/nvcc" --version 2>/dev/null </dev/null | sed -n 's/.*release \([0-9.]*\),.*/\1/p'; }

# is_whole PREFIX: NVIDIA's wheels are packages apart, of which pip may have changed some for another's sake, or found
# some in another folder. Such a toolkit may still build a small program.
is_whole() {
    [[ $1 == */nvidia/cu13 ]] || return 0
    local version
    version=$(version_of "$1")
    [[ -f $1/include/cublas_v2.h && -f $1/include/curand.h && -f $1/lib/libnvrtc-builtins.so.$version ]] &&
        grep -qs "^#define CUDA_VERSION $((${version%.*} * 1000 + ${version#*.} * 10))" "$1/include/cuda.h"
}

has_host_compiler() { [[ -n ${NVCC_CCBIN:-} ]] || has_program g++; }

# builds_program PREFIX: leaves nvcc's complaint in $complaint.
builds_program() {
    local folder status=0
    folder=$(mktemp -d) || return
    printf '%s\n' '#include <cmath>' '#include <iostream>' '__global__ void kernel(float *x) { *x = rsqrtf(*x); }' \
        'int main() { kernel<<<1, 1>>>(nullptr); std::cout << cudaDeviceSynchronize(); }' >"$folder/trial.cu"
    complaint=$(cd "$folder" && TMPDIR=. "$1/bin/nvcc" ${gpu_architecture:+"-arch=sm_$gpu_architecture"} \
        -Wno-deprecated-gpu-targets -L"$1/lib" trial.cu 2>&1 </dev/null) || status=$?
    rm -rf "$folder"
    return "$status"
}

# take PREFIX: makes it $toolkit, if it suits. With no host compiler, it is taken for kernels alone.
take() {
    [[ -n $1 && -x $1/bin/nvcc ]] || return
    [[ -z $gpu_needs_12 || $(version_of "$1") == 12.* ]] || return
    if ! is_whole "$1"; then
        say "of NVIDIA's wheels in $1, some are missing or of another version"
        return 1
    fi
    if has_host_compiler && ! builds_program "$1"; then
        say "CUDA $(version_of "$1") in $1 cannot build a program here:"
        say "    $(grep -aim1 -E 'error|fatal' <<<"$complaint" || echo "${complaint%%$'\n'*}")"
        return 1
    fi
    toolkit=$1
}

take_new_cuda_13() {
    local versions=(13.0 13.4) version wheels installed=""
    ((glibc_minor < 42 && gcc_major < 16)) || versions=(13.4)
    ! is_whole "$wheels_prefix" || installed=$(version_of "$wheels_prefix")
    [[ $installed != "${versions[-1]}" ]] || return # the newest has been tried
    for version in "${versions[@]}"; do
        [[ $version != "$installed" ]] || continue
        read -rd '' -a wheels <<<"${wheels_of[$version]}" || true
        say "choosing CUDA $version, for gcc ${gcc_major:-?} and glibc 2.$glibc_minor"
        install_wheels toolkit "${wheels[@]}" || return
        take "$wheels_prefix" && return
    done
    return 1
}

# Conda's folders cannot be moved, so this one is removed unless it suits.
take_new_cuda_12() {
    local installer
    if ((gcc_major > 14)); then
        say "CUDA 12 does not accept gcc $gcc_major; NVCC_CCBIN names an older one"
        return 1
    fi
    if ! installer=$(type -P micromamba || type -P mamba || type -P conda); then
        say "CUDA 12 comes from conda-forge: install micromamba or conda, and run \`lunawarp install-toolkit\`"
        return 1
    fi
    say "installing CUDA 12 with ${installer##*/} into $cuda_12_prefix"
    mkdir -p "$data_folder" && rm -rf "$cuda_12_prefix" || return
    quietly "$installer" create --yes --quiet --prefix "$cuda_12_prefix" --override-channels --channel conda-forge \
        "${cuda_12_packages[@]}" && take "$cuda_12_prefix" && return
    rm -rf "$cuda_12_prefix"
    return 1
}

# choose_toolkit FOUND: sets $toolkit to FOUND, which may be empty, or to a better one. If none suits, this fails, and
# $toolkit is one that may still compile kernels, or is empty.
choose_toolkit() {
    toolkit=""
    if [[ -n $gpu_needs_12 ]]; then
        take "$1" && return
        say "this machine's GPU or its driver is too old for CUDA 13"
        local on_path
        on_path=$(readlink -f "$(type -P nvcc)") || true
        take "$cuda_12_prefix" || take "${on_path%/bin/nvcc}" || take_new_cuda_12 && return
        say "going on without the GPU; the simulator needs none"
        local gpu_needs_12="" gpu_architecture=""
    fi
    take "$1" && return
    [[ ! $1 -ef $wheels_prefix ]] && take "$wheels_prefix" && return
    take_new_cuda_13 && return
    toolkit=$1
    [[ -n $toolkit || ! -x $wheels_prefix/bin/nvcc ]] || toolkit=$wheels_prefix
    [[ -z $toolkit ]] ||
        say "no toolkit builds whole programs here; NVCC_CCBIN names another host compiler, such as g++-13"
    return 1
}

# toolkit_field PROGRAM FIELD: prints that field of the toolkit that lunawarp finds, if it has it.
toolkit_field() { "$1" -e "io.write((require('lunawarp.native').toolkit() or {}).$2 or '')" </dev/null; }

# install_nvdisasm_for PROGRAM: many toolkits come without the disassembler, which only predictions need.
install_nvdisasm_for() {
    [[ -n $(toolkit_field "$1" nvdisasm) ]] || install_wheels nvdisasm "$nvdisasm_wheel"
}

# prefix_used_by PROGRAM: prints nothing for a toolkit that lacks a compiler.
prefix_used_by() {
    local nvcc
    nvcc=$(toolkit_field "$1" nvcc)
    [[ -z $nvcc || -z $(toolkit_field "$1" nvrtc) ]] || echo "${nvcc%/bin/nvcc}"
}

# install_toolkit_for PROGRAM: for `lunawarp install-toolkit`. The user's variables may still choose another toolkit.
install_toolkit_for() {
    has_host_compiler || satisfy "g++ has_program g++" || say "going on without g++, which only host code needs"
    # The wheel's own Python has pip where the system's may not.
    ! "${1%/*}/python3" -c "import pip" 2>/dev/null || local PATH=${1%/*}:$PATH
    survey_machine
    local found
    found=$(prefix_used_by "$1")
    # Packages are built with CUDA 13, and their stand-in runtime needs it.
    [[ -n $gpu_needs_12 || $(version_of "$found") == 13.* ]] || found=""
    choose_toolkit "$found" || return
    if [[ ! $(prefix_used_by "$1") -ef $toolkit ]]; then
        say "CUDA $(version_of "$toolkit") is installed, but another choice comes before it. To use it:"
        say "    export LUNAWARP_TOOLKIT=$(printf %q "$toolkit")"
        [[ $(version_of "$toolkit") != 12.* ]] || say "For programs on the simulator, lunawarp must be built with it" \
            "too: in a checkout, remove build/ and use scripts/run."
    else
        say "CUDA $(version_of "$toolkit") in $toolkit will be used"
    fi
    install_nvdisasm_for "$1" && has_host_compiler
}
