"""Settings that name a file: a model, a list, a benchmark."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from curator_core.errors import UsageError

_HUB_REFERENCE = re.compile(r"(?:hf://)?(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>[\w.-]+))?(?:/(?P<file>.+))?")


@dataclass(frozen=True)
class File:
    """Marks a setting, as in `Annotated[str, File()]`, as a file or a list of files.

    A recipe then finds it relative to itself, and a run notices when its content changes. With `hub_names`, the
    setting may also be a Hugging Face Hub reference: `owner/name`, which takes the first of those files that the
    repository has, or `hf://owner/name[@revision]/file`.
    """

    hub_names: tuple[str, ...] = ()

    def is_hub_reference(self, reference: str, folder: Path) -> bool:
        match = _HUB_REFERENCE.fullmatch(reference)
        if not self.hub_names or not match or reference.startswith("hf://"):
            return bool(self.hub_names and match)
        # `models/spiece.model` is a mistyped path, and its name should not be sent anywhere.
        path = folder / reference
        return not (match["file"] or path.parent.is_dir() or path.suffix in {Path(n).suffix for n in self.hub_names})

    def locate(self, reference: str | Path) -> Path:
        """The local file, downloaded if need be."""
        path = Path(reference).expanduser()
        if path.exists():
            return next((path / name for name in self.hub_names if (path / name).is_file()), path)
        match = _HUB_REFERENCE.fullmatch(str(reference))
        if not match or not self.is_hub_reference(str(reference), Path.cwd()):
            raise UsageError(f"There is no file {str(reference)!r}.")
        return _download(match["repo"], match["revision"], (match["file"],) if match["file"] else self.hub_names)


@cache
def _download(repo: str, revision: str | None, names: tuple[str, ...]) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for name in names:
        # What the cache knows is not asked again: every worker then gets the same file, and starts at once.
        cached = try_to_load_from_cache(repo, name, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        try:
            if cached is None:
                return Path(hf_hub_download(repo, name, revision=revision))
        except Exception as error:  # The Hub's client raises errors of several unrelated families.
            response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
            if getattr(response, "status_code", None) == 404:
                continue
            cause = str(error).strip().partition("\n")[0]
            raise UsageError(
                f"{repo!r} is not a local file, and the Hugging Face Hub did not give it: {cause}"
            ) from error
    raise UsageError(f"{repo!r} is not a local file, nor a Hugging Face repository with {' or '.join(names)}.")
