"""Steps that decide what a run writes, and where."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import IO, ClassVar

from curator_core.data.batch import Batch
from curator_core.errors import UsageError
from curator_core.io.writers import Writer
from curator_core.modules.base import BatchStep, Module

FOLDER_NOTE = "folder"
"""The note that holds each document's folder below `kept/` and `tokens/`, if a step gave it one."""


class OutputStep(BatchStep):
    """Adds files beside `kept/` that hold the same documents. `process` leaves their content in a note."""

    folder: ClassVar[str]

    @abstractmethod
    def open_output(self, create: Callable[[str], IO[bytes]]) -> Writer:
        """The writer of one shard's files in one folder. `create(suffix)` gives a file that the run will commit."""

    @abstractmethod
    def count(self, batch: Batch) -> int:
        """How much the batch adds to the summary's count that is named as the folder."""


def check_outputs(steps: Sequence[tuple[str, Module]], text_field: str) -> None:
    """Refuse a recipe in which an added output would not match `kept/`."""
    for index, (label, step) in enumerate(steps):
        for later_label, later in steps[index + 1 :]:
            if step.once_per_recipe and isinstance(later, type(step)):
                raise UsageError(f"A recipe can have only one {type(step).__name__}, but this one has {later_label}.")
            if isinstance(step, OutputStep) and (harm := _harm(step, later, text_field)):
                raise UsageError(
                    f"{later_label} {harm} after {label}, so {step.folder}/ would not match kept/. "
                    f"Put {label} after it."
                )


def _harm(step: OutputStep, later: Module, text_field: str) -> str | None:
    if not isinstance(later, BatchStep):
        return "may change or remove documents"
    # The closing dots make a field overlap the fields nested in it, and no others.
    touched = [f"{field or text_field}." for field in (*later.adds(), *later.removes())]
    for field in (f"{field or text_field}." for field in step.needs()):
        if any(field.startswith(other) or other.startswith(field) for other in touched):
            return f"changes the field {field[:-1]!r}"
    return None if later.keeps_every_document else "may remove documents"
