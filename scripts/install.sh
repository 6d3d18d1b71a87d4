# shellcheck shell=sh
# Functions for the other scripts. They install only what is missing.

need_packages() {
    missing=
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian; going on as if the equivalents of these are installed:$missing" >&2
        return 0
    fi
    echo "Installing:$missing" >&2
    sudo=
    [ "$(id -u)" -eq 0 ] || sudo=sudo
    $sudo apt-get update -qq
    # shellcheck disable=SC2086 # one word a package
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
}

has_recent_rust() {
    minor=$(cargo --version 2>/dev/null | cut -d . -f 2)
    [ "${minor:-0}" -ge 89 ]
}

# Debian's own Rust is too old.
need_rust() {
    has_recent_rust && return 0
    PATH="${CARGO_HOME:-$HOME/.cargo}/bin:$PATH"
    has_recent_rust && return 0
    if ! command -v rustup >/dev/null; then
        need_packages curl ca-certificates
        curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path --default-toolchain none
    fi
    rustup toolchain install stable
    export RUSTUP_TOOLCHAIN=stable
}
