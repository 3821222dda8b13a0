# Finding and installing system packages. The other scripts source this file.

# What building opsmith and compiling a program need. HiGHS is built from source.
build_packages=(clang cmake g++ make libclang-dev)
# The outside tools that the tests compare opsmith with.
test_packages=(lld qemu-user csmith libcsmith-dev iverilog verilator yosys qflow-tech-osu018 chromium)

# Prints the path of a program, or failing that of its newest versioned name, such as clang-19.
find_program() {
    local name
    for name in "$1" "$1"-{30..14}; do
        command -v "$name" && return
    done
    return 1
}

# What a package provides counts however it was installed.
is_present() {
    case $1 in
    clang) [[ -n ${OPSMITH_CLANG:-} ]] || find_program clang ;;
    lld) find_program ld.lld ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    qemu-user) command -v qemu-riscv32 ;;
    chromium) command -v chromium || command -v chromium-browser || command -v google-chrome ;;
    libclang-dev) [[ -n ${LIBCLANG_PATH:-} ]] || compgen -G '/usr/lib/llvm-*/lib/libclang.so' ;;
    *) command -v "$1" || [[ $(dpkg-query -W -f '${Status}' "$1") == *'ok installed' ]] ;;
    esac > /dev/null 2>&1
}

# Installs those of the named Debian packages that are missing, and says so first.
install_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        is_present "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ! command -v apt-get > /dev/null; then
        echo "If a later step fails, install your system's equivalents of these Debian packages: ${missing[*]}" >&2
        return 0
    fi
    if ((EUID != 0)); then
        if ! command -v sudo > /dev/null; then
            echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing system packages: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

require_rust() {
    command -v cargo > /dev/null && return
    echo "cargo was not found. Install Rust from https://rustup.rs and run this again." >&2
    return 1
}

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

# Unless OPSMITH names a binary, builds one in the folder `debug` or `release` and names that.
use_opsmith() {
    [[ -n ${OPSMITH:-} ]] && return
    require_rust
    install_packages "${build_packages[@]}"
    cargo build --locked --profile "${1/debug/dev}"
    export OPSMITH=$target/$1/opsmith
}

# Puts a Python with pandas, Jupyter and the linters on the PATH.
use_python() {
    install_packages python3-venv
    python3 -m venv "$target/venv"
    PATH=$target/venv/bin:$PATH
    pip install --quiet --disable-pip-version-check --no-compile --requirement notebooks/requirements.txt
}
