import pytest

from curator_core.recipe.fingerprint import fingerprint
from curator_core.recipe.loading import load_recipe

HEAD = "import functools, re, numpy\nfrom curator_core import Filter, Module\n"
STEP = "class Step(BASES):\n    def call(self, dataset): return dataset\n    MEMBER\nstep = Step()"


def of_script(source):
    namespace = {"__name__": "script"}
    exec(HEAD + source, namespace)
    return fingerprint(load_recipe(namespace["step"]), "jsonl")


@pytest.mark.parametrize(
    "source",
    [
        "step = Filter(re.compile('VALUE').search, 'text')",
        "step = Filter({VALUE}.__contains__, 'n')",
        "step = Filter(lambda n, *, least=VALUE: n > least, 'n')",
        "weights = numpy.array([VALUE])\nstep = Filter(lambda n: n > weights[0], 'n')",
        "@functools.cache\ndef least(): return VALUE\nstep = Filter(lambda n: n > least(), 'n')",
        "class Limits:\n    least = VALUE\nstep = Filter(lambda n: n > Limits.least, 'n')",
        "class Test:\n    def __call__(self, n): return n > VALUE\nstep = Filter(Test(), 'n')",
        "class Mixin:\n    least = VALUE\n" + STEP.replace("BASES", "Mixin, Module").replace("MEMBER", "pass"),
        *(
            STEP.replace("BASES", "Module").replace("MEMBER", member)
            for member in (
                "WORDS = ['VALUE']",
                "WORDS = {'VALUE'}",
                "PATTERN = re.compile('VALUE')",
                "least = staticmethod(lambda: VALUE)",
                "least = classmethod(lambda cls: VALUE)",
                "least = property(lambda self: VALUE)",
                "least = functools.cached_property(lambda self: VALUE)",
            )
        ),
    ],
)
def test_changed_code_changes_the_fingerprint(source):
    first, again, changed = (of_script(source.replace("VALUE", value)) for value in "112")
    assert first == again
    assert first != changed


def test_plugins_of_one_name_both_count(tmp_path):
    (tmp_path / "recipe.yaml").write_text("plugins: [a/steps.py, b/steps.py]\nsteps: []")
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "steps.py").write_text("")
    before = fingerprint(load_recipe(tmp_path / "recipe.yaml"), "jsonl")
    (tmp_path / "a/steps.py").write_text("LIMIT = 2")
    assert fingerprint(load_recipe(tmp_path / "recipe.yaml"), "jsonl") != before
