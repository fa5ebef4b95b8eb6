"""Every kernel's stub declares what the compiled module has, with the same parameters."""

import ast
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

from congruo import _kernels

STUBS = Path(_kernels.__file__).parent
KERNELS = sorted(
    module.name for module in pkgutil.iter_modules(_kernels.__path__) if not (module.ispkg or module.name[0] == "_")
)


def declared_parameters(function):
    """The name of each parameter, and whether it has a default."""
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    n_required = len(positional) - len(arguments.defaults)
    return [
        *((argument.arg, position >= n_required) for position, argument in enumerate(positional)),
        *(
            (argument.arg, default is not None)
            for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        ),
    ]


def compiled_parameters(function):
    parameters = inspect.signature(function).parameters.values()
    return [(parameter.name, parameter.default is not parameter.empty) for parameter in parameters]


def n_arguments(kind):
    """Cython keeps no signature for a constructor, but its complaint about too many arguments gives their number."""
    with pytest.raises(TypeError) as error:
        kind(*[None] * 99)
    return int(re.search(r"takes (?:exactly|at most) (\d+) positional", str(error.value))[1])


def mismatches(body, compiled):
    """What the statements of a stub, or of a class in it, declare wrongly."""
    for node in body:
        name = node.target.id if isinstance(node, ast.AnnAssign) else getattr(node, "name", None)
        if name is None:
            continue
        if not hasattr(compiled, name):
            yield f"{name} is only in the stub"
        elif isinstance(node, ast.ClassDef):
            yield from (f"{name}.{text}" for text in mismatches(node.body, getattr(compiled, name)))
        elif name == "__init__":
            if len(node.args.args) - 1 != (count := n_arguments(compiled)):
                yield f"{name} takes {count} arguments"
        elif isinstance(node, ast.FunctionDef) and hasattr(getattr(compiled, name), "__code__"):
            declared, actual = declared_parameters(node), compiled_parameters(getattr(compiled, name))
            if declared != actual:
                yield f"{name} takes {actual}, not {declared}"


def faults(kernel, stub):
    """A stub may leave out classes and attributes that only other kernels use, but no function."""
    module, body = importlib.import_module(f"congruo._kernels.{kernel}"), ast.parse(stub).body
    declared = {getattr(node, "name", None) for node in body}
    functions = [
        name for name, value in inspect.getmembers(module, inspect.isroutine) if value.__module__ == module.__name__
    ]
    return [
        *mismatches(body, module),
        *(f"{name} is not in the stub" for name in functions if name not in declared and name[0] != "_"),
    ]


def stub_of(kernel):
    path = STUBS / f"{kernel}.pyi"
    return path.read_text("utf-8") if path.exists() else ""


@pytest.mark.parametrize("kernel", sorted({*KERNELS, *(path.stem for path in STUBS.glob("*.pyi"))}))
def test_a_stub_matches_its_kernel(kernel):
    assert faults(kernel, stub_of(kernel)) == []


@pytest.mark.parametrize(
    ("kernel", "right", "wrong", "complaint"),
    [
        ("centring", "def centre(", "def center(", "centre is not in the stub"),
        ("centring", "def centre(", "def center(", "center is only in the stub"),
        ("centring", "recipe: Floats, crossed: bool", "crossed, recipe", "moments takes"),
        ("centring", "crossed: bool", "crossed: bool = False", "moments takes"),
        ("sparse_rows", "start: int, stop: int", "stop, start", "SparseRows.multiply takes"),
        ("sparse_rows", ", width: int", "", "SparseRows.__init__ takes 4"),
    ],
)
def test_a_wrong_stub_is_noticed(kernel, right, wrong, complaint):
    assert any(complaint in text for text in faults(kernel, stub_of(kernel).replace(right, wrong)))
