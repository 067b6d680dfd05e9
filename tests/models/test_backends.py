"""Only one backend is loaded in a process, so their sources are compared."""

import ast
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick

BACKEND = Path(__file__).parents[2] / "models/bolddriver_models/backend"


def public_functions(file):
    """Gives the names of each function's parameters, by the function's name."""
    functions = (each for each in ast.parse(file.read_text()).body if isinstance(each, ast.FunctionDef))
    return {each.name: [arg.arg for arg in each.args.args] for each in functions if each.name[0] != "_"}


def test_both_backends_define_the_same_functions():
    on_jax = public_functions(BACKEND / "on_jax.py")
    assert "jit" in on_jax
    assert on_jax == public_functions(BACKEND / "on_tensorflow.py")
