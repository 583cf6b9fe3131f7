import os
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("src")
MODULES = {".".join(p.relative_to(SOURCE).with_suffix("").parts): p for p in SOURCE.rglob("*.pyx")}
MODULES["twodelta._core"] = Path("twodelta_core.pyx")

if sys.platform == "win32":
    # The kernels' macros need the standard preprocessor, which is not MSVC's default.
    FLAGS = ["/std:c11", "/Zc:preprocessor"]
else:
    # Fused multiply-add would make float scores differ between processors.
    FLAGS = ["-O3", "-g0", "-ffp-contract=off"]
# These come last, and so win over the above; CFLAGS would come first.
FLAGS += os.environ.get("TWODELTA_CFLAGS", "").split()

# Cython writes this module. Without it, each of the others has its own copy of typed memoryviews.
SHARED = "twodelta._kernels.cython_support"
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
}
JOBS = min(os.cpu_count() or 1, 8)


def extensions_in_c(**options: object) -> list[Extension]:
    """The `options` are for `cythonize`."""
    extensions = [
        Extension(
            name,
            [path.as_posix()],
            include_dirs=[str(SOURCE), numpy.get_include()],
            depends=[header.as_posix() for header in sorted(SOURCE.rglob("*.h"))],
            define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_23_API_VERSION")],
            extra_compile_args=FLAGS,
        )
        for name, path in sorted(MODULES.items())
    ]
    return cythonize(
        [*extensions, Extension(SHARED, [], extra_compile_args=FLAGS)],
        include_path=[str(SOURCE)],
        build_dir="build",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED,
        **options,
    )


if __name__ == "__main__":  # and not in one of cythonize's worker processes
    setup(ext_modules=extensions_in_c(nthreads=JOBS), options={"build_ext": {"parallel": JOBS}})
