"""Lets `inspect.signature` and `pickle` work on the compiled functions of pumice.numpy.

Libraries that wrap array functions ask for their parameters, which nanobind offers only as text.
"""

import ast
import functools
import inspect
import re
import sys
import types
from typing import Any


def _signature_of(function: Any) -> inspect.Signature:
    (text, _, defaults), *others = function.__nb_signature__
    if others:
        return inspect.signature(function)
    # In the text, `\0` stands for the first default value, and so on.
    definition = ast.parse(re.sub(r"\\=?(\d+)", r"defaults[\1]", text) + ": ...")
    for node in ast.walk(definition):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.name, node.returns = "model", None
    scope: dict[str, Any] = {"defaults": defaults}
    exec(compile(definition, "<signature>", "exec"), scope)
    return inspect.Signature(
        [
            it.replace(kind=it.POSITIONAL_ONLY) if re.fullmatch(r"self|arg\d", it.name) else it
            for it in inspect.signature(scope["model"]).parameters.values()
        ]
    )


class _Function(functools.partial[Any]):
    """A compiled function with a signature. As a `partial`, it is called without Python code."""

    __name__: str

    @property
    def __signature__(self) -> inspect.Signature:
        return _signature_of(self.func)

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<function {self.__module__}.{self.__name__}>"


def publish(module: types.ModuleType, public_name: str) -> None:
    """Gives signatures to a compiled module's functions, and makes its submodules importable."""
    for name, member in list(vars(module).items()):
        if isinstance(member, types.ModuleType):
            sys.modules[f"{public_name}.{name}"] = member
            publish(member, f"{public_name}.{name}")
        elif hasattr(member, "__nb_signature__"):
            function = _Function(member)
            vars(function).update(__name__=name, __module__=public_name, __doc__=member.__doc__)
            setattr(module, name, function)


def publish_method(cls: type, name: str) -> None:
    """Gives a signature to a compiled method, at the price of a call through Python."""
    compiled = getattr(cls, name)

    @functools.wraps(compiled)
    def method(*arguments: Any, **options: Any) -> Any:
        return compiled(*arguments, **options)

    vars(method)["__signature__"] = _signature_of(compiled)
    setattr(cls, name, method)
