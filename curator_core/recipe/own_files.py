"""The user's own Python files that a piece of code imports, found without running any."""

import ast
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


@dataclass(frozen=True)
class OwnFile:
    name: str
    """Its module's name."""
    path: Path
    source: bytes

    @property
    def is_package(self) -> bool:
        return self.path.name == "__init__.py"


def is_own(module: str, file: str | None) -> bool:
    """Whether a module is the user's to edit, as a library is not. A notebook's code has no file."""
    top = module.partition(".")[0]
    if top == "curator_core" or file is None:
        return top != "curator_core" and top not in sys.stdlib_module_names
    return "site-packages" not in Path(file).parts and not any(map(Path(file).is_relative_to, _LIBRARIES))


def path_in(folder: Path, name: str) -> Path | None:
    stem = folder.joinpath(*name.split("."))
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_name(f"{stem.name}.py"))), None)


def importable_path(name: str) -> Path | None:
    """The file that `import name` would run, if it is the user's."""
    try:
        spec = find_spec(name.partition(".")[0])
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    return next(filter(None, (path_in(Path(place).parent, name) for place in places if is_own(name, place))), None)


def own_files(names: Iterable[str], locate: Callable[[str], Path | None] = importable_path) -> list[OwnFile]:
    """The files behind these modules and behind all that they import, in the order of their names."""
    found: dict[str, OwnFile | None] = {}
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name and name not in found:
            path = locate(name)
            file = found[name] = None if path is None else OwnFile(name, path, path.read_bytes())
            waiting += [name.rpartition(".")[0], *(imports_of(file) if file else ())]
    return [file for _, file in sorted(found.items()) if file]


def imports_of(file: OwnFile) -> Iterator[str]:
    """What may be a module among all that the file imports, within functions too."""
    package = file.name if file.is_package else file.name.rpartition(".")[0]
    try:
        tree = ast.parse(file.source)
    except (SyntaxError, ValueError):  # Importing it will say so.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from modules_named(node.module or "", [alias.name for alias in node.names], node.level, package)


def modules_named(module: str, members: Iterable[str], level: int, package: str) -> list[str]:
    """For `from module import members`. At the top, a relative import means the files beside it."""
    parents = package.split(".") if package and level else []
    base = [*parents[: len(parents) - level + 1], module]
    return [".".join(filter(None, [*base, member])) for member in ("", *members)]
