import pytest

from curator_core.errors import BackendError, UsageError
from curator_core.recipe import registry
from curator_core.recipe.checks import check_recipe
from curator_core.recipe.loading import load_recipe, shipped_names
from tests.support import write_jsonl


@pytest.fixture
def load(tmp_path):
    def load_text(text, *overrides):
        (tmp_path / "recipe.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        recipe = load_recipe(tmp_path / "recipe.yaml", overrides)
        check_recipe(recipe)
        return recipe

    return load_text


REPEATED = (
    "steps:\n  - WordCountFilter\n  - Sequential:\n      - WordCountFilter: {min_words: 2}\n      - WordCountFilter:\n"
)


def test_repeated_steps_are_numbered_and_a_group_is_one_task(load):
    recipe = load(REPEATED, "WordCountFilter_3.max_words=1e3")
    assert [(unit.name, [step.label for step in unit.steps]) for unit in recipe.units] == [
        ("WordCountFilter", ["WordCountFilter"]),
        ("Sequential", ["WordCountFilter_2", "WordCountFilter_3"]),
    ]
    bounds = [(step.module.min_words, step.module.max_words) for step in recipe.steps]
    assert bounds == [(50, 100_000), (2, 100_000), (50, 1000)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_recipe_saved_on_windows(load, encoding):
    assert len(load(REPEATED.replace("\n", "\r\n").encode(encoding)).steps) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps: [WordCountFiltr]", "Did you mean 'WordCountFilter'"),
        ("steps: [{WordCountFilter: {min_word: 3}}]", "Did you mean 'min_words'"),
        ("steps: [{WordCountFilter: {min_words: many}}]", "WordCountFilter.min_words can't be 'many'"),
        ("steps: [{WordCountFilter: {min_words: 1, min_words: 2}}]", "duplicate key"),
        ("steps:\n  - WordCountFilter:\n    min_words: 3", "indented below it"),
        ("step: []", "Did you mean 'steps'"),
        ("steps:\n\t- WordCountFilter", "not a valid recipe"),
        ("", "needs a list of steps"),
        ("- WordCountFilter", "needs a list of steps"),
        ("steps:\n  WordCountFilter: {min_words: 3}", "needs a list of steps"),
        ("steps: [Foo]", "`curate steps` lists"),
        ("steps: [ToBackend]", "needs the setting 'backend'"),
        ("steps: [{ToBackend: gpu}]", "one of pandas, cudf"),
        ("steps: [TokenizerFertilityFilter]", "path_to_tokenizer"),
        ("steps: [{TokenizerFertilityFilter: {path_to_tokenizer: models/lost.model}}]", "no file.*lost.model"),
        ("plugins: [lost.py]\nsteps: []", "Can't read the plugin.*lost.py"),
        ("steps: [!!python/object/apply:os.getcwd []]", "not a valid recipe"),
    ],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(UsageError, match=message):
        load(text)


def test_short_ways_to_give_a_setting(load):
    sample, normalizer, words = load(
        "steps: [Sample: 0.1, NormalizeCharacters: {do_lower: no}, WordCountFilter: {lang: no}]"
    ).modules
    assert (sample.share, normalizer.do_lower, words.lang) == (0.1, False, "no")


def test_backend_mismatch_is_found_without_data(load):
    with pytest.raises(BackendError, match="WordCountFilter requires the pandas backend"):
        load("steps: [{ToBackend: cudf}, WordCountFilter]")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("WordCountFilter_4.min_words=1", "Unknown step"),
        ("WordCountFilter.x=1", "Unknown setting"),
        ("x", "Step.setting"),
    ],
)
def test_mistaken_overrides_are_named(load, override, message):
    with pytest.raises(UsageError, match=message):
        load(REPEATED, override)


def test_overrides_can_be_given_again(load):
    first = load(REPEATED, "WordCountFilter.score_field=007", "WordCountFilter_2.score_field=null", "text_field=body")
    for recipe in first, load(REPEATED, *first.overrides):
        assert [step.module.score_field for step in recipe.steps] == ["007", None, None]
        assert recipe.text_field == "body"


def test_installed_packages_add_steps(load, tmp_path, monkeypatch):
    (tmp_path / "their_steps.py").write_text(
        "from curator_core.filters import WordCountFilter\nclass Theirs(WordCountFilter): pass"
    )
    (tmp_path / "theirs-1.dist-info").mkdir()
    (tmp_path / "theirs-1.dist-info/METADATA").write_text("Name: theirs\nVersion: 1")
    (tmp_path / "theirs-1.dist-info/entry_points.txt").write_text(f"[{registry.ENTRY_POINT_GROUP}]\nall = their_steps")
    monkeypatch.syspath_prepend(tmp_path)
    assert load("steps: [{Theirs: {min_words: '4'}}]").steps[0].module.min_words == 4


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_recipes_load(name):
    assert load_recipe(name).steps


def test_field_that_the_input_lacks_is_refused(run, tmp_path):
    with pytest.raises(UsageError, match=r"reads the field 'title'.*'id', 'text'"):
        run("steps: [{WordCountFilter: {text_field: title}}]", write_jsonl(tmp_path / "a.jsonl", ["a"]))


def test_a_step_may_have_a_name_of_its_own(load, tmp_path):
    (tmp_path / "own.py").write_text(
        "from curator_core import Module\n"
        "class Tag(Module):\n    def __init__(self, name): self.name = name\n    def call(self, dataset): ...\n"
        "class Fixed(Module):\n    name = property(lambda self: 'fixed')\n    def call(self, dataset): ...\n"
    )
    steps = load("plugins: [own.py]\nsteps: [{Tag: {name: web}}, Fixed]").steps
    assert [(step.label, step.module.name) for step in steps] == [("Tag", "web"), ("Fixed", "fixed")]


def test_override_that_json_cannot_spell_can_be_given_again(load):
    steps, override = "steps: [UrlsFilter]", "UrlsFilter.max_url_to_text_ratio=.inf"
    assert load(steps, *load(steps, override).overrides).steps[0].module.max_url_to_text_ratio == float("inf")
