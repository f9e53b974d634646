"""A recipe's plugins: read once, with the files beside them that they import, and run from memory in any process."""

import builtins
import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import xxhash

from curator_core.errors import UsageError
from curator_core.recipe.own_files import OwnFile, importable_path, imports_of, own_files, path_in

PACKAGE_PREFIX = "curator_plugin_"


@dataclass(frozen=True)
class Plugin:
    file: OwnFile
    neighbours: tuple[OwnFile, ...]
    """The files in its folder that it imports. They travel with it."""
    others: tuple[OwnFile, ...]
    """The user's files elsewhere that it imports, as from PYTHONPATH or an editable install."""

    @cached_property
    def package(self) -> str:
        """Named by content, so that a long-lived worker never runs an earlier version."""
        sources = [(file.name, file.source) for file in (self.file, *self.neighbours, *self.others)]
        return PACKAGE_PREFIX + xxhash.xxh3_64_hexdigest(repr(sources).encode())


def read_plugin(path: Path) -> Plugin:
    def beside(name: str) -> Path | None:
        found = None if name.partition(".")[0] == "curator_core" else path_in(path.parent, name)
        return None if found == path else found

    try:
        file = OwnFile(path.stem.replace(".", "_"), path, path.read_bytes())
        imported = own_files(imports_of(file), lambda name: beside(name) or importable_path(name))
    except OSError as error:
        raise UsageError(f"Can't read the plugin {error.filename}: {error.strerror}.") from error
    neighbours = tuple(other for other in imported if beside(other.name))
    return Plugin(file, neighbours, tuple(other for other in imported if other not in neighbours))


def import_plugin(plugin: Plugin) -> ModuleType:
    if plugin.package not in sys.modules:
        sys.meta_path.insert(0, _Importer(plugin))
    try:
        return import_module(f"{plugin.package}.{plugin.file.name}")
    except (Exception, SystemExit) as error:
        paths = {str(file.path) for file in (plugin.file, *plugin.neighbours)}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in paths]
        where = f" at line {frames[-1].lineno} of {Path(frames[-1].filename).name}" if frames else ""
        cause = f"{type(error).__name__}: {error}".replace(f"{plugin.package}.", "")
        raise UsageError(f"The plugin {plugin.file.path} failed to load{where}: {cause}") from error


class _Importer(MetaPathFinder, Loader):
    """Makes a package of a plugin and its neighbours, so that no two plugins' `utils` are ever taken for each other."""

    def __init__(self, plugin: Plugin) -> None:
        self._package = plugin.package
        self._files = {f"{plugin.package}.{file.name}": file for file in (*plugin.neighbours, plugin.file)}
        self._top_names = {file.name.partition(".")[0] for file in plugin.neighbours}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        file, is_folder = self._files.get(name), any(other.startswith(f"{name}.") for other in self._files)
        if file is None and not is_folder:
            return None
        return ModuleSpec(name, self, is_package=file is None or file.is_package)

    def exec_module(self, module: ModuleType) -> None:
        if file := self._files.get(module.__name__):
            vars(module).update(__file__=str(file.path), __builtins__={**vars(builtins), "__import__": self._import})
            exec(compile(file.source, file.path, "exec"), vars(module))

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        top = name.partition(".")[0]
        if level or top not in self._top_names:
            return __import__(name, globals, locals, fromlist, level)
        module = import_module(f"{self._package}.{name}")
        return __import__(module.__name__, fromlist=fromlist) if fromlist else sys.modules[f"{self._package}.{top}"]
