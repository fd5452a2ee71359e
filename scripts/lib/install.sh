# shellcheck shell=bash
# Installs what is missing, and says what. Everything is printed to stderr, and nothing reads stdin.
# Each need is a line "PACKAGE PROBE ARGUMENT": the Debian package, and how to tell that its job is already done.

# shellcheck disable=SC2034 # for the scripts that source this one
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
data_folder=${XDG_DATA_HOME:-${HOME:-/nonexistent}/.local/share}/lunawarp

# shellcheck disable=SC2034 # for build.sh
build_needs=(
    "gcc has_program ${CC:-cc}"
    "g++ has_program g++" # nvcc's host compiler
    "cmake has_program cmake"
    "make has_program make" # for labs with a build of their own
    "ninja-build has_program ninja"
    "pkg-config has_program pkg-config"
    "lua5.4 has_program lua5.4"
    "liblua5.4-dev has_library lua5.4"
    "libedit-dev has_library libedit"
    "libxxhash-dev has_library libxxhash"
    "libseccomp-dev has_library libseccomp"
    "libpng-dev has_library libpng"
    "libzip-dev has_library libzip"
    "libdw-dev has_library libdw"
    "libuchardet-dev has_library uchardet"
    "libopenblas0-serial has_shared_library libopenblas.so.0"
    "lua-argparse has_lua_module argparse"
    "lua-dkjson has_lua_module dkjson"
    "lua-filesystem has_lua_module lfs"
)
# shellcheck disable=SC2034 # for scripts/test
test_needs=("lua5.4 has_program lua5.4" "lua-busted has_lua_module busted.runner")
# shellcheck disable=SC2034 # for scripts/bench/simulator.lua
opencl_needs=("ocl-icd-opencl-dev has_library OpenCL" "pocl-opencl-icd has_opencl_driver pocl")

declare -A rock_of=([lua-argparse]=argparse [lua-dkjson]=dkjson [lua-filesystem]=luafilesystem [lua-busted]=busted)

say() { printf 'lunawarp: %s\n' "$*" >&2; }

has_program() { command -v "$1" >/dev/null; }
has_file() { [[ -f $1 ]]; }
has_library() { pkg-config --exists "$1" 2>/dev/null; }
has_shared_library() { [[ $(PATH=$PATH:/sbin ldconfig -p) == *"$1 "* ]]; }
has_lua_module() { lua5.4 -l "$1" -e '' >/dev/null 2>&1; }
has_python_module() { python3 -c "import $1" >/dev/null 2>&1; }
has_opencl_driver() { [[ -f /etc/OpenCL/vendors/$1.icd ]]; }
has_system_python_module() { /usr/bin/python3 -c "import $1" >/dev/null 2>&1; }

# Shows the command's output only if it fails, and then without Ninja's progress lines.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    grep -avE '^\[[0-9]+/[0-9]+\] ' <<<"$output" >&2
    return 1
}

# sudo asks for a password on the terminal, if there is one.
can_be_root() { [[ $EUID == 0 ]] || { has_program sudo && { sudo -n true || sudo -v; } 2>/dev/null; }; }
as_root() { if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi; }

# missing_packages NEED...: prints those whose probe fails, one a line.
missing_packages() {
    local need package probe argument
    for need; do
        read -r package probe argument <<<"$need"
        "$probe" "$argument" || echo "$package"
    done
}

install_packages() {
    if ! has_program apt-get; then
        say "please install your system's equivalents of these Debian packages: $*"
        return 1
    fi
    if ! can_be_root; then
        say "some packages are missing, and installing them needs root. Have this run:"
        say "    apt-get update && apt-get install $*"
        return 1
    fi
    say "installing with apt: $*"
    local apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120
        -o Acquire::http::Timeout=20)
    # One broken source fails the update, though the packages may come from the others.
    quietly "${apt[@]}" -o Acquire::Retries=0 update || true
    quietly "${apt[@]}" install -y --no-install-recommends "$@"
}

# Older releases, such as Ubuntu 22.04, build some lua-* packages only for Lua 5.1 to 5.3. LuaRocks puts the same
# libraries under /usr/local, where Lua looks by itself.
install_rocks_for() {
    local package
    for package; do
        if [[ -z ${rock_of[$package]:-} ]]; then
            say "$package is installed, but cannot be used"
            return 1
        fi
    done
    satisfy "luarocks has_program luarocks" "make has_program make" "git has_program git" || return
    for package; do
        say "this system's $package is not for Lua 5.4; installing with LuaRocks: ${rock_of[$package]}"
        quietly as_root luarocks --lua-version 5.4 install "${rock_of[$package]}" || return
    done
}

# satisfy NEED...
satisfy() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    install_packages "${missing[@]}" || return
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    install_rocks_for "${missing[@]}"
}

# install_python_tools FOLDER REQUIREMENT...: makes a virtual environment, unless it has just these already.
install_python_tools() {
    local record=$1/requirements.txt
    [[ ! -f $record || ! -x $1/bin/python || $(<"$record") != "${*:2}" ]] || return 0
    satisfy "python3-venv has_python_module ensurepip" || return
    say "installing with pip into $1: ${*:2}"
    quietly python3 -m venv --clear "$1" && quietly "$1/bin/python" -m pip install "${@:2}" && echo "${*:2}" >"$record"
}

# The wheels leave out the links that nvcc's linker looks for.
add_toolkit_links() {
    local library
    [[ -d $1/lib ]] || return 0
    [[ -e $1/lib64 ]] || ln -s lib "$1/lib64"
    for library in "$1"/lib/lib*.so.*; do
        [[ -e ${library%%.so.*}.so ]] || ln -s "${library##*/}" "${library%%.so.*}.so"
    done
}

# install_wheels NAME WHEEL...: the folder appears whole or not at all, so an interrupted download is started again.
install_wheels() {
    local folder=$data_folder/$1
    satisfy "python3-pip has_python_module pip" || return
    say "installing NVIDIA's $1 with pip into $folder"
    mkdir -p "$data_folder" && rm -rf "$folder.partial" || return
    quietly python3 -m pip install --no-deps --only-binary :all: --no-cache-dir --target "$folder.partial" "${@:2}" ||
        return
    add_toolkit_links "$folder.partial/nvidia/cu13" && rm -rf "$folder" && mv "$folder.partial" "$folder"
}
