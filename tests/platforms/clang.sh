#!/usr/bin/env bash
# Compiles and links every module with clang, for platforms where we cannot run it.
# Arguments choose among the targets below. All that is downloaded or built is kept in build/clang.
set -euo pipefail
cd "$(dirname "$0")/../.."

# zig is clang with each target's C library. conda-forge has the headers of each target's Python
# and NumPy, except musl's, for which glibc's stand in.
declare -A python_for=([aarch64-macos]=osx-arm64 [x86_64-macos]=osx-64 [x86_64-linux-musl]=linux-64)
export CONDA_OVERRIDE_OSX=11.0 # the version of macOS to fetch them for

python=${PYTHON:?Run this with: make cross-compile}
version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
[ $# -gt 0 ] || set -- "${!python_for[@]}"

for target; do
  platform=${python_for[$target]:?"is not one of ${!python_for[*]}"}
  work=$PWD/build/clang/$version/$target
  echo "Compiling for $target."
  [ -d "$work/python" ] || micromamba create --quiet --yes --no-rc --no-pyc --no-deps \
    --prefix "$work/python" --platform "$platform" --channel conda-forge "python=$version" "numpy>=2"
  numpy=$work/python/lib/python$version/site-packages/numpy/_core/include
  compiler="$python -m ziglang cc -target $target"
  CC=$compiler LDSHARED="$compiler -shared -undefined dynamic_lookup" LDFLAGS="" \
    CFLAGS="-DNDEBUG -fwrapv -Wall -I'$work/python/include/python$version' -I'$numpy'" \
    "$python" setup.py --quiet build_ext --build-lib "$work/modules" --build-temp "$work/objects"
done
