"""Named extensions: targets, instruments, variants and toolchains."""

import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Generic, Protocol, TypeVar

from faultfarm.errors import InputError

PLUGINS_VARIABLE = "FAULTFARM_PLUGINS"


class Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=Named)


class Registry(Generic[T]):
    """An entry is built in, or is the module of its name in `package`, or is in a plugin."""

    def __init__(self, noun: str, built_in: Iterable[T] = (), package: str | None = None) -> None:
        self._noun, self._package = noun, package
        self._entries = {entry.name: entry for entry in built_in}

    def register(self, entry: T) -> T:
        if entry.name != entry.name.strip().lower():
            raise InputError(f"the {self._noun} name {entry.name!r} must be in lower case")
        if self._entries.setdefault(entry.name, entry) is not entry:
            raise InputError(f"the {self._noun} {entry.name!r} exists already")
        return entry

    def find(self, name: str) -> T:
        wanted = name.strip().lower()
        if wanted not in self._entries and self._package and wanted.isidentifier():
            # Only this module, so that a local run does not wait for a lab's libraries.
            module = f"{self._package}.{wanted}"
            if importlib.util.find_spec(module):
                importlib.import_module(module)
        if wanted not in self._entries and wanted not in (known := self.all()):
            choices = f"choose from {', '.join(known)}" if known else "none is installed"
            raise InputError(f"unknown {self._noun} {name!r}; {choices}")
        return self._entries[wanted]

    def all(self) -> dict[str, T]:
        import pkgutil

        if self._package:
            for module in pkgutil.iter_modules(importlib.import_module(self._package).__path__):
                importlib.import_module(f"{self._package}.{module.name}")
        load_plugins()
        return dict(self._entries)


def load_plugins() -> None:
    for path in plugin_files():
        _load_plugin(path)


def plugin_files() -> list[Path]:
    # Path.expanduser would raise for an unknown user.
    names = map(str.strip, os.environ.get(PLUGINS_VARIABLE, "").split(os.pathsep))
    return [Path(os.path.expanduser(name)).absolute() for name in names if name]  # noqa: PTH111


@functools.cache
def _load_plugin(path: Path) -> None:
    name = f"faultfarm_plugin:{path}"
    if name in sys.modules:  # it is being loaded, and has looked something up
        return
    spec = importlib.util.spec_from_file_location(name, path)
    if not (spec and spec.loader and path.is_file()):
        raise InputError(f"${PLUGINS_VARIABLE}: {path} is not a Python file")
    sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules[name])
        _check_classes(sys.modules[name])
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise InputError(
            f"cannot load the plugin {path}: {type(error).__name__}: {error}"
        ) from None


def _check_classes(plugin: ModuleType) -> None:
    for value in vars(plugin).values():
        is_own = isinstance(value, type) and value.__module__ == plugin.__name__
        if is_own and not value.__subclasses__() and getattr(value, "__abstractmethods__", None):
            raise TypeError(
                f"{value.__name__} must define {', '.join(sorted(value.__abstractmethods__))}"
            )
