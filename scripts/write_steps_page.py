"""Write docs/steps.md from the steps' signatures and docstrings."""

from pathlib import Path

from curator_core.recipe.catalog import purpose_of, spell_settings
from curator_core.recipe.registry import built_in_steps

PAGE = Path(__file__).parent.parent / "docs/steps.md"
_SECTIONS = {
    "filters": "Filters\n\nSee also [filters.md](filters.md) and [cleaners.md](cleaners.md).",
    "modifiers": "Modifiers\n\nSee also [cleaners.md](cleaners.md) and [inputs.md](inputs.md).",
    "dedup": "Deduplication\n\nSee also [dedup.md](dedup.md).",
    "normalizer modules": "Normalizing and backends\n\nSee also [gpu.md](gpu.md).",
    "shaping tokens": "Shaping and tokens\n\nSee also [tokens.md](tokens.md).",
}


def page() -> str:
    lines = [
        "# Steps",
        "",
        "`scripts/write_steps_page.py` writes this page. `curate steps NAME` says more of one step.",
    ]
    for packages, heading in _SECTIONS.items():
        lines += ["", f"## {heading}", "", "| Step | Does | Settings |", "|---|---|---|"]
        for name, step in sorted(built_in_steps().items()):
            if step.__module__.split(".")[1] in packages.split():
                settings = spell_settings(step)
                cells = [f"`{name}`", purpose_of(step), f"`{settings}`" if settings else ""]
                lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
