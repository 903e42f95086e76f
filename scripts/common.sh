# shellcheck shell=bash
# What the scripts share. Source it.

set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

# With relative paths in its keys, ccache serves other clones and the wheel's build too.
export CCACHE_BASEDIR=$root

# Installs those of the named Debian packages that are missing. On other systems that is left to the user.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing ${missing[*]}" >&2
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
}

install_build_packages() {
  install_packages g++ cmake ninja-build ccache libcli11-dev libexpected-dev libfmt-dev libpcre2-dev libssl-dev \
    libtomlplusplus-dev nlohmann-json3-dev robin-map-dev zlib1g-dev
}

# Puts first on PATH a virtual environment that holds the pinned Python tools.
use_python_tools() {
  local tools=$root/.tools/python pins=$root/scripts/requirements.txt
  if ! cmp -s "$pins" "$tools/requirements.txt"; then
    install_packages python3-venv ca-certificates
    python3 -m venv --clear "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check -r "$pins"
    cp "$pins" "$tools/requirements.txt"
  fi
  PATH=$tools/bin:$PATH
}

# configure FOLDER [OPTION]...
configure() {
  cmake -S "$root" -B "$root/$1" -G Ninja --log-level=WARNING "${@:2}" >/dev/null
}

# Tests and the product share build/, so that nothing is compiled twice.
configure_with_tests() {
  install_build_packages
  install_packages libgmock-dev libgtest-dev librapidcheck-dev
  configure "$@" -DKILTER_TESTS=ON
}
