"""Loads what a study names: FILE.py:NAME or module:NAME."""

from __future__ import annotations

import base64
import functools
import importlib
import inspect
import operator
import sys
import types
from pathlib import Path
from typing import Any

from rewardlab_worker.callers import Function, Refusal
from rewardlab_worker.columns import Message


@functools.cache
def run_file(location: str, source: str) -> types.ModuleType:
    """Runs a file as `import` would, from the text that the run's id was made of."""
    path = Path(location)
    sys.path.insert(0, str(path.parent))
    sys.argv = [str(path)]
    name = path.stem
    while name in sys.modules:
        name += "_"
    module = types.ModuleType(name)
    module.__file__ = str(path)
    module.__package__ = package_around(path)
    sys.modules[name] = module
    exec(compile(base64.b64decode(source), path, "exec", dont_inherit=True), vars(module))  # noqa: S102
    return module


def package_around(path: Path) -> str:
    """Names the package that a file lies in, if any, and lets its relative imports find that."""
    names: list[str] = []
    folder = path.parent
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        names.insert(0, folder.name)
        folder = folder.parent
    if names:
        sys.path.append(str(folder))
    return ".".join(names)


def load(code: Message) -> Any:
    if code.get("module"):
        module, place = importlib.import_module(code["module"]), "module"
    else:
        module, place = run_file(code["path"], code["source"]), "file"
    try:
        return operator.attrgetter(code["name"])(module)
    except AttributeError:
        own = [
            name
            for name, value in vars(module).items()
            if inspect.isfunction(value) or getattr(value, "__module__", "") == module.__name__
        ]
        raise Refusal(
            f"cannot be loaded: {code['name']} is not in its {place}, which has: {', '.join(own)}"
        ) from None


def load_function(code: Message) -> Function:
    function = load(code)
    if not callable(function):
        raise Refusal(f"cannot be called: {code['name']} is of the type {type(function).__name__}")
    return function  # type: ignore[no-any-return]
