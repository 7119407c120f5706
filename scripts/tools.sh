# shellcheck shell=bash
# Installs what the other scripts need. They source this from the top of the checkout.

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
tools=$target/tools

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# from_debian PACKAGE...
from_debian() {
    if dpkg --status "$@" >/dev/null 2>&1; then return; fi
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "$@" >/dev/null
}

# from_conda_forge NAME VERSION installs into $tools/NAME-VERSION.
from_conda_forge() {
    if [ -d "$tools/$1-$2/conda-meta" ]; then return; fi
    micromamba create --quiet --yes --prefix "$tools/$1-$2" --override-channels --channel conda-forge "$1=$2" "${@:3}"
}

# from_pypi REQUIREMENT... installs into $tools/python.
from_pypi() {
    [ -d "$tools/python" ] || python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# Lets cargo build for a target that is not installed, by building the standard library from its source.
# That takes unstable switches, so it is for checks. Releases come from native machines.
prepare_cross_build() {
    local version
    version=$(rustc --version | cut -d ' ' -f 2)
    from_conda_forge rust-src "$version" --no-deps
    export __CARGO_TESTS_ONLY_SRC_ROOT=$tools/rust-src-$version/lib/rustlib/src/rust/library
    export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std
    # Those switches would make the usual folder's build scripts run again.
    export CARGO_TARGET_DIR=$target/cross
}

# Runs a command in a network namespace that has only loopback.
without_network() {
    local as_user=()
    [ "$(id -u)" = 0 ] || as_user=(--user --map-root-user)
    unshare "${as_user[@]}" --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
}
