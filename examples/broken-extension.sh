#!/usr/bin/env bash
# Breaks an environment in the way that upgrading torch breaks its add-ons, and then asks kilter why.
#
# `fastops` is an extension module that is compiled against the C++ library in `core` 1.0. In `core` 2.0 a function
# gains a parameter, and with it another symbol. Every declared requirement still holds, so installers see nothing.
source "$(dirname "$(realpath "$0")")/../scripts/common.sh"

install_packages g++ python3-dev
kilter=${KILTER:-$root/scripts/run}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python3 -m venv --without-pip .venv
python=.venv/bin/python
site=$("$python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')

# record NAME VERSION [HEADER]: writes the metadata that an installer would.
record() {
  local info=$site/$1-$2.dist-info
  rm -rf "$site/$1"-*.dist-info
  mkdir "$info"
  printf '%s\n' "Metadata-Version: 2.1" "Name: $1" "Version: $2" "${@:3}" >"$info/METADATA"
  (cd "$site" && find "$1" -type f -printf '%p,,%s\n') >"$info/RECORD"
}

# install_core VERSION PARAMETERS
install_core() {
  mkdir -p "$site/core"
  echo "__version__ = '$1'" >"$site/core/__init__.py"
  echo "namespace core { double twice($2) { return 2 * x; } }" |
    g++ -x c++ - -shared -fPIC -Wl,-soname,libcore.so -o "$site/core/libcore.so"
  record core "$1"
}

install_fastops() {
  mkdir "$site/fastops"
  printf 'import core\nfrom ._ops import twice\n' >"$site/fastops/__init__.py"
  g++ -x c++ - -shared -fPIC -I"$headers" -L"$site/core" -lcore -Wl,-z,now,-rpath,"\$ORIGIN/../core" \
    -o "$site/fastops/_ops.so" <<'SOURCE'
#include <Python.h>
namespace core { double twice(double x); }
static PyObject* twice(PyObject*, PyObject* x) { return PyFloat_FromDouble(core::twice(PyFloat_AsDouble(x))); }
static PyMethodDef methods[] = {{"twice", twice, METH_O}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ops", nullptr, -1, methods};
PyMODINIT_FUNC PyInit__ops() { return PyModule_Create(&definition); }
SOURCE
  record fastops 1.0 "Requires-Dist: core>=1.0"
}

printf 'import fastops\n\nprint(fastops.twice(21))\n' >train.py
install_core 1.0 "double x"
install_fastops
printf '$ python train.py    # with core 1.0\n'
"$python" -B train.py

install_core 2.0 "double x, bool"
printf '\n$ python train.py    # after upgrading to core 2.0\n'
"$python" -B train.py 2>&1 || true

printf '\n$ kilter check train.py\n'
"$kilter" check --python .venv train.py || (($? == 1))
