#!/usr/bin/env bash
# Cross-compiles the package for 64-bit ARM Linux, and runs the tests under qemu.
# Arguments go to pytest. All that is downloaded or built is kept in build/arm.
set -euo pipefail
cd "$(dirname "$0")/../.."
# The first would lead to native modules. With the second, pytest would compile each test every time.
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

need() {
  if ! command -v "$1" > /dev/null; then
    echo "$1 is not installed. $2" >&2
    exit 1
  fi
}
native=${PYTHON:-python3}
need "$native" "Set PYTHON to a Python of 3.11 or later."
need aarch64-linux-gnu-gcc "On Debian: apt install gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
need qemu-aarch64 "On Debian: apt install qemu-user"
need micromamba "It fetches a Python for ARM. See https://mamba.readthedocs.io"

# With the same version on both sides, the native Python can install and compile for the other.
version=$("$native" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
work=$PWD/build/arm/$version
prefix=$work/python
packages=$prefix/lib/python$version/site-packages
mkdir -p "$work"

# Tools of its own, since a system's setuptools is often too old to read pyproject.toml.
[ -d "$work/tools" ] || "$native" -m venv "$work/tools"
native=$work/tools/bin/python
"$native" -m pip install --quiet "setuptools>=77" "Cython>=3.1" "numpy>=2"

requirements=$("$native" -c '
import tomllib
with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]

def print_requirements(requirements):
    for requirement in requirements:
        if requirement.startswith("twodelta["):
            for extra in requirement.removeprefix("twodelta[").removesuffix("]").split(","):
                print_requirements(project["optional-dependencies"][extra])
        else:
            print(requirement)

print_requirements([*project["dependencies"], "twodelta[test]"])
')
if [ "$requirements" != "$(cat "$work/installed.txt" 2> /dev/null)" ]; then
  echo "Fetching Python $version for ARM, and what the tests need."
  rm -rf "$prefix" "$work/installed.txt"
  micromamba create --quiet --yes --no-rc --no-pyc --prefix "$prefix" --platform linux-aarch64 \
    --channel conda-forge "python=$version"
  echo "$requirements" > "$work/requirements.txt"
  "$native" -m pip install --quiet --upgrade --target "$packages" --only-binary :all: \
    --platform manylinux2014_aarch64 --platform=manylinux_2_{17..34}_aarch64 \
    --requirement "$work/requirements.txt"
  "$native" -m compileall -qq -x 'site-packages|/tests?/' "$prefix/lib/python$version"
  mv "$work/requirements.txt" "$work/installed.txt"
fi

echo "Compiling what has changed."
compiler=aarch64-linux-gnu-gcc
if command -v ccache > /dev/null; then
  compiler="ccache $compiler"
fi
# setuptools would leave a module that has since been removed from src.
mkdir -p "$packages/twodelta"
find "$packages/twodelta" -name '*.py' -delete
CC=$compiler LDSHARED="aarch64-linux-gnu-gcc -shared" LDFLAGS="" CCACHE_BASEDIR=$PWD \
  CFLAGS="-DNDEBUG -fwrapv -Wall -I'$prefix/include/python$version' -I'$packages/numpy/_core/include'" \
  SETUPTOOLS_EXT_SUFFIX=.cpython-${version/./}-aarch64-linux-gnu.so \
  "$native" setup.py --quiet build --build-lib "$packages" --build-temp "$work/objects"
"$native" -m compileall -q "$packages/twodelta"

# Tests start sys.executable, which the kernel cannot run if it is an ARM program. With -0, Python
# takes this script for its executable. qemu's default processor is several times slower.
python=$prefix/bin/python-under-qemu
cat > "$python.new" << END
#!/bin/sh
exec "$(command -v qemu-aarch64)" -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "$python" \\
  "$prefix/bin/python$version" "\$@"
END
chmod +x "$python.new"
mv "$python.new" "$python"

exec "$python" -m pytest --timeout 3600 "$@"
