"""Build the Cython kernels: the vectorised ones once per instruction set, the others once."""

import os
import platform
import shutil
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("src/_kernels")
PACKAGE = "congruo._kernels"
SHARED = f"{PACKAGE}._memoryviews"
SCALAR = {"_memoryviews", "assignment", "cells", "cpu", "factorize", "information", "numbering", "sums"}

FLAGS = ["-O3", "-fno-math-errno", "-fno-trapping-math"]
REORDER_SUMS = ["-fassociative-math", "-fno-signed-zeros"]
INSTRUCTION_SETS = {"baseline": []}
if platform.machine() == "x86_64":
    INSTRUCTION_SETS["v3"] = ["-march=x86-64-v3"]
    INSTRUCTION_SETS["v4"] = ["-march=x86-64-v4", "-mprefer-vector-width=512"]

SANITIZE = os.environ.get("CONGRUO_SANITIZE") == "1"
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"] if SANITIZE else []
DEBUG = ["-O1", "-g1", "-fno-wrapv"] if SANITIZE else ["-g0"]
BUILD = Path("build/sanitize" if SANITIZE else "build/release")


def extension(name: str, source: Path, flags: list[str]) -> Extension:
    return Extension(
        name,
        [str(source)],
        include_dirs=[numpy.get_include()],
        define_macros=[(macro, "NPY_2_0_API_VERSION") for macro in ("NPY_NO_DEPRECATED_API", "NPY_TARGET_VERSION")],
        extra_compile_args=FLAGS + flags + SANITIZERS + DEBUG,
        extra_link_args=SANITIZERS,
    )


def extensions() -> list[Extension]:
    translated = cythonize(
        [Extension(SHARED, [str(BUILD / "_memoryviews.c")])]
        + [Extension(f"{PACKAGE}.{path.stem}", [str(path)]) for path in sorted(KERNELS.glob("*/*.pyx"))],
        build_dir=str(BUILD),
        include_path=[str(headers())],
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "boundscheck": SANITIZE,
            "cdivision": True,
            "initializedcheck": SANITIZE,
            "wraparound": False,
        },
    )
    built = []
    for module in translated:
        stem, source = module.name.rpartition(".")[2], Path(module.sources[0])
        if stem in SCALAR:
            built.append(extension(module.name, source, []))
            continue
        for level, flags in INSTRUCTION_SETS.items():
            # Object files are named after their source, so each level needs its own copy.
            copy = BUILD / level / source.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, copy)
            built.append(extension(f"{PACKAGE}.{level}.{stem}", copy, flags + REORDER_SUMS))
    return built


def headers() -> Path:
    """Lay out the .pxd files under the package's name, which is where cimport looks for them."""
    root = BUILD / "include"
    package = root / "congruo/_kernels"
    package.mkdir(parents=True, exist_ok=True)
    for header in KERNELS.glob("*/*.pxd"):
        shutil.copy2(header, package)
    return root


class BuildKernels(build_ext):
    def run(self) -> None:
        self.parallel = os.cpu_count()
        if self.inplace or self.editable_mode:
            for level in INSTRUCTION_SETS:
                Path("src/congruo/_kernels", level).mkdir(exist_ok=True)
        super().run()

    def get_source_files(self) -> list[str]:
        return [str(path) for path in KERNELS.glob("*/*")]


setup(ext_modules=extensions(), cmdclass={"build_ext": BuildKernels}, options={"build": {"build_base": str(BUILD)}})
