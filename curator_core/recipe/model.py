"""A recipe, ready to run."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from curator_core.data.backends import Backend
from curator_core.modules.base import BatchStep, Module
from curator_core.recipe.plugins import Plugin


@dataclass(frozen=True)
class Step:
    label: str
    """The module's name, with `_2`, `_3` and so on when it comes again."""
    module: Module


@dataclass(frozen=True)
class Unit:
    """One module of the recipe, which is one task: a step, or a group of them."""

    name: str
    steps: tuple[Step, ...]

    def check_backend(self, backend: Backend) -> Backend:
        for step in self.steps:
            backend = step.module.check_backend(backend)
        return backend


class Labeller:
    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def next(self, name: str) -> str:
        self._uses[name] += 1
        return name if self._uses[name] == 1 else self.next(f"{name}_{self._uses[name]}")


@dataclass
class Recipe:
    name: str
    modules: list[Module]
    text_field: str = "text"
    id_field: str = "id"
    plugins: list[Plugin] = field(default_factory=list)
    reference: str | None = None
    """The shipped name or absolute path that it was loaded from; None for one built in Python."""
    overrides: list[str] = field(default_factory=list)

    @cached_property
    def units(self) -> list[Unit]:
        step_labels, group_labels, units = Labeller(), Labeller(), []
        for module in self.modules:
            steps = tuple(Step(step_labels.next(self._name_of(leaf)), leaf) for leaf in module.leaves())
            is_group = len(steps) != 1 or steps[0].module is not module
            units.append(Unit(group_labels.next(self._name_of(module)) if is_group else steps[0].label, steps))
        return units

    def _name_of(self, module: Module) -> str:
        """A recipe's file knows a step by its class, and `name` may well be one of the step's settings."""
        return module.name if self.reference is None else type(module).__name__

    @property
    def steps(self) -> list[Step]:
        return [step for unit in self.units for step in unit.steps]

    @property
    def needs_text(self) -> bool:
        """Whether records must come with a text, which is not so where a step first makes it from other fields."""
        text = {None, self.text_field}
        for module in (step.module for step in self.steps):
            if not isinstance(module, BatchStep) or text & set(module.needs()):
                return True
            if text & set(module.adds()):
                return False
        return True

    def named_fields(self) -> tuple[str, ...]:
        """The fields that steps read, besides the text."""
        batch_steps = [step.module for step in self.steps if isinstance(step.module, BatchStep)]
        return tuple(dict.fromkeys(name for module in batch_steps for name in module.needs() if name))
