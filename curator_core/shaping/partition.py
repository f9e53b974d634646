"""A folder for each value of a field."""

from dataclasses import dataclass

from curator_core.data.batch import Batch
from curator_core.errors import UsageError
from curator_core.modules.base import BatchStep
from curator_core.shaping.folders import add_folder_level


@dataclass(eq=False)
class Partition(BatchStep):
    """Gives `kept/` and `tokens/` a folder for each value of a field, such as the language.

    The library has no output folder, so there the step changes nothing.
    """

    field: str
    keeps_every_document = True

    def __post_init__(self) -> None:
        if not self.field:
            raise UsageError("Partition needs the name of a field.")

    def needs(self) -> list[str | None]:
        return [self.field]

    def process(self, batch: Batch) -> None:
        add_folder_level(batch, batch.labels(self.field))
