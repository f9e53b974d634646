import sys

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
        "class Box:\n    def __init__(self, n): self.n = n\nbox = Box(VALUE)\nstep = Filter(lambda n: n > box.n, 'n')",
        "test = re.compile('VALUE').search\nstep = Filter(lambda text: test(text), 'text')",
        *(
            f"import datetime, decimal, pandas\nlimit = {limit}\nstep = Filter(lambda n: n in limit, 'n')"
            for limit in (
                "datetime.date(2020, VALUE, 1)",
                "decimal.Decimal(VALUE)",
                "range(VALUE)",
                "pandas.Series(['VALUE'])",
            )
        ),
        "least = functools.partial(max, VALUE)\nstep = Filter(lambda n: least(n), 'n')",
        "def f0(n): return n > VALUE or f9(n)\n"
        + "".join(f"def f{n + 1}(n): return f{n}(n)\n" for n in range(9))
        + "step = Filter(f9, 'n')",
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


@pytest.mark.parametrize(
    "source",
    [
        "from project.rules import passes\nstep = Filter(lambda n: passes(n), 'n')",
        "import project.rules\nstep = Filter(lambda n: project.rules.passes(n), 'n')",
        "def test(n):\n    from project import rules\n    return rules.passes(n)\nstep = Filter(test, 'n')",
        "from project.rules import Rule\n" + STEP.replace("BASES", "Module").replace("MEMBER", "rule = Rule()"),
    ],
)
def test_code_in_the_users_other_files_counts(source, tmp_path, monkeypatch):
    def with_limit(limit):
        (tmp_path / "project/limits.py").write_text(f"def least(): return {limit}")
        try:
            return of_script(source)
        finally:
            for name in "project", "project.rules", "project.limits":
                sys.modules.pop(name, None)

    (tmp_path / "project").mkdir()
    (tmp_path / "project/rules.py").write_text(
        "from .limits import least\ndef passes(n): return n > least()\n"
        "class Rule:\n    def of(self, n): return passes(n)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert with_limit(1) == with_limit(1) != with_limit(20)


def test_a_librarys_state_does_not_count():
    source = "step = Filter(functools.partial(re.search, 'a'), 'text')"
    before = of_script(source)
    assert of_script(f"re.compile('not seen before')\n{source}") == before


@pytest.mark.parametrize(
    "arguments", ["api_key='hunterVALUE'", "{'Authorization': 'hunterVALUE'}", "'db://me:hunterVALUE@x/'"]
)
def test_credential_counts_but_is_not_stored(arguments):
    source = f"step = Filter(functools.partial(print, {arguments}), 'text')"
    first, changed = (of_script(source.replace("VALUE", value)) for value in "12")
    assert first != changed
    assert "hunter" not in str(first)
