# shellcheck shell=bash
# Installs what a script needs. Source it.

# Outside the source tree, so that nothing untracked is left there and checkouts share it.
: "${PGS_CACHE:=${XDG_CACHE_HOME:-$HOME/.cache}/pgshim}"

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "there is no sudo; run this as root, then try again: $*"
    fi
}

# need_debian PACKAGE...: installs those that are missing. Without apt, it only names them.
need_debian() {
    local package missing=()
    if ! command -v apt-get >/dev/null; then
        say "this needs your system's counterparts of the Debian packages: $*"
        return
    fi
    for package; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "installing ${missing[*]}"
    as_root apt-get -qq -o DPkg::Lock::Timeout=300 update >&2 ||
        say "could not refresh the package lists; trying with the old ones"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        install --no-install-recommends "${missing[@]}" >/dev/null ||
        die "could not install ${missing[*]}"
}

# unpack_debian NAME ARCHITECTURE PACKAGE...: unpacks the packages into $PGS_CACHE/NAME, without
# what they depend on. Nothing is installed, so no daemon starts and no native library is replaced.
unpack_debian() {
    local root=$PGS_CACHE/$1 architecture=$2 package
    shift 2
    [ "$(cat "$root/packages" 2>/dev/null)" != "$*" ] || return 0
    local apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::State=$root/apt" -o "Dir::State::status=/dev/null" -o "Dir::Cache=$root/apt"
        -o "APT::Sandbox::User=$(id -un)")
    say "unpacking $* into $root"
    rm -rf "$root"
    mkdir -p "$root/apt/lists/partial"
    "${apt[@]}" update >&2 || say "could not fetch every package list"
    (cd "$root/apt" && "${apt[@]}" download "$@") || die "could not download $*"
    for package in "$root"/apt/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    rm -rf "$root/apt"
    echo "$*" >"$root/packages"
}

# need_conda NAME SPEC...: puts conda-forge's packages into the prefix $PGS_CACHE/NAME.
need_conda() {
    local prefix=$PGS_CACHE/$1 spec tool verb=create missing=()
    shift
    for spec; do
        compgen -G "$prefix/conda-meta/${spec%%[=<>]*}-[0-9]*.json" >/dev/null || missing+=("$spec")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    tool=$(command -v micromamba || command -v mamba || command -v conda) ||
        die "${missing[*]} comes from conda-forge: install micromamba, mamba or conda first"
    [ ! -d "$prefix/conda-meta" ] || verb=install
    say "installing ${missing[*]} into $prefix"
    "$tool" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "$@" >&2 || die "could not install ${missing[*]}"
}
