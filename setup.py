"""Build the Cython kernels: the vectorised ones once per instruction set, the others once."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from importlib import resources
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

# Each is compiled with these features, and is imported only on a processor that has them all.
V3 = ["popcnt", "avx2", "fma", "bmi", "bmi2"]
INSTRUCTION_SETS = {"baseline": [], "v3": V3, "v4": [*V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"]}
TARGET = sysconfig.get_platform()  # of the wheel, which in a cross-build is not this machine
BUILT_SETS = INSTRUCTION_SETS if TARGET.endswith(("x86_64", "amd64")) else {"baseline": []}

# Microsoft's compiler has no vector types, and GCC misaligns them on Windows' stack. Zig is clang as a Python package.
# It lowers -O3 to -O2, unless the option goes straight to clang.
WINDOWS_CC = [Path(sys.executable).as_posix(), "-m", "ziglang", "cc", "--target=x86_64-windows-gnu", "-Xclang", "-O3"]

SANITIZE = os.environ.get("CONGRUO_SANITIZE") == "1"
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"] if SANITIZE else []
DEBUG = ["-O2", "-g1", "-fno-wrapv"] if SANITIZE else ["-g0"]
BUILD = Path("build/sanitize" if SANITIZE else "build/release")


def extension(name: str, source: Path, flags: list[str]) -> Extension:
    return Extension(
        name,
        [str(source)],
        define_macros=[(macro, "NPY_2_0_API_VERSION") for macro in ("NPY_NO_DEPRECATED_API", "NPY_TARGET_VERSION")],
        extra_compile_args=FLAGS + flags + SANITIZERS + DEBUG,
        extra_link_args=SANITIZERS,
    )


def feature_flags(features: list[str]) -> list[str]:
    return [f"-m{feature}" for feature in features] + (["-mprefer-vector-width=512"] if "avx512f" in features else [])


def cpu_macros() -> list[str]:
    """For cpu.pyx: the names of the instruction sets, and an expression for how many are built and can run."""
    tests = [[f"HAS_{feature}" for feature in features] for features in BUILT_SETS.values()]
    n_usable = "+".join(f"({'&&'.join(test) or 1})" for test in tests)
    return [f'-DSET_NAMES="{",".join(INSTRUCTION_SETS)}"', f"-DN_USABLE=({n_usable})"]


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
            "freethreading_compatible": True,
            "initializedcheck": SANITIZE,
            "wraparound": False,
        },
    )
    built = []
    for module in translated:
        stem, source = module.name.rpartition(".")[2], Path(module.sources[0])
        if stem in SCALAR:
            built.append(extension(module.name, source, cpu_macros() if stem == "cpu" else []))
            continue
        for level, features in BUILT_SETS.items():
            # Object files are named after their source, so each level needs its own copy.
            copy = BUILD / level / source.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, copy)
            built.append(extension(f"{PACKAGE}.{level}.{stem}", copy, feature_flags(features) + REORDER_SUMS))
    return built


def headers() -> Path:
    """Lay out the .pxd files under the package's name, which is where cimport looks for them."""
    root = BUILD / "include"
    package = root / "congruo/_kernels"
    package.mkdir(parents=True, exist_ok=True)
    for header in KERNELS.glob("*/*.pxd"):
        shutil.copy2(header, package)
    return root


def package_page() -> str:
    """The README without its pictures and its links to other files, which an index of packages cannot show."""
    text = Path("README.md").read_text("utf-8")
    text = re.sub(r"!\[[^]]*\]\((?!https:)[^)]*\)\n*", "", text)
    return re.sub(r"\[([^]]*)\]\((?!https:)[^)]*\)", r"\1", text)


def copy_runtime_licences(folder: Path) -> None:
    """Zig links its own helpers and mingw-w64's start-up code into each kernel, and both ask for their notices."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, path in {"zig": "LICENSE", "mingw-w64": "lib/libc/mingw/COPYING"}.items():
        (folder / f"LICENSE-{name}").write_bytes((resources.files("ziglang") / path).read_bytes())


class BuildKernels(build_ext):
    def run(self) -> None:
        self.parallel = os.cpu_count()
        self.include_dirs.append(numpy.get_include())  # last, so that a cross-build can name its target's headers
        if TARGET == "win-amd64":
            self.compiler = "mingw32"
            os.environ["CC"] = shlex.join(WINDOWS_CC)
            copy_runtime_licences(Path(self.build_lib, "congruo/_kernels"))
        if self.inplace or self.editable_mode:
            for level in BUILT_SETS:
                Path("src/congruo/_kernels", level).mkdir(exist_ok=True)
        super().run()

    def get_source_files(self) -> list[str]:
        return [str(path) for path in KERNELS.glob("*/*")]


setup(
    long_description=package_page(),
    long_description_content_type="text/markdown",
    ext_modules=extensions(),
    cmdclass={"build_ext": BuildKernels},
    options={"build": {"build_base": str(BUILD)}},
)
