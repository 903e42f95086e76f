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
  install_packages g++ cmake ninja-build ccache libarchive-dev libcli11-dev libcurl4-openssl-dev libexpected-dev \
    libfmt-dev libpcre2-dev libssl-dev libtomlplusplus-dev libyaml-cpp-dev libzstd-dev nlohmann-json3-dev \
    robin-map-dev zlib1g-dev
  build_static_curl
}

# Debian's libcurl.a needs libraries that come only as shared ones. This leaves one that speaks only HTTP in
# .tools/curl, from Debian's source package. A list of sources of its own leaves the system's apt as it is.
build_static_curl() {
  local prefix=$root/.tools/curl work
  [[ ! -f $prefix/lib/libcurl.a ]] && command -v apt-get >/dev/null || return 0
  install_packages dpkg-dev
  echo "Building a static libcurl" >&2
  work=$(mktemp -d)
  mkdir -p "$work/lists/partial" "$work/sources"
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Created-By: Packages' |
    grep -E "/ $(source /etc/os-release && echo "$VERSION_CODENAME")(-updates|-security)? main$" |
    sort -u >"$work/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/sources"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update >&2
  (cd "$work" && "${apt[@]}" source curl >/dev/null)
  cmake -S "$work"/curl-*/ -B "$work/build" -G Ninja --log-level=ERROR -DCMAKE_BUILD_TYPE=MinSizeRel \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_C_FLAGS=-w -DHTTP_ONLY=ON \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF -DENABLE_MANUAL=OFF -DCURL_USE_OPENSSL=ON \
    -DCURL_USE_LIBSSH2=OFF -DCURL_USE_LIBPSL=OFF -DUSE_LIBIDN2=OFF -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none >/dev/null
  cmake --build "$work/build" --parallel "$(nproc)" --target install >/dev/null
  rm -rf "$work"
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

# The sanitized tests and the fuzzers share build-sanitize/.
configure_with_sanitizers() {
  install_packages clang-22 libclang-rt-22-dev llvm-22
  configure_with_tests build-sanitize -DKILTER_SANITIZE=ON -DCMAKE_CXX_COMPILER=clang++-22
}
