"""What a run's form can and can't choose, and what a recipe can say about its own runs."""

from datetime import timedelta

import pytest

from curator_core.errors import UsageError
from curator_core.flows import served
from curator_core.flows.standing import Schedule, read_standing


@pytest.mark.parametrize("override", ["Obey.note=plain words", "Obey.note=0.5", "WordCountFilter.text_field=a.b"])
def test_plain_values_may_be_set(recipe_of, override):
    assert served.check_overrides(str(recipe_of("Obey")), [override]) is None


@pytest.mark.parametrize("value", ["model.pkl", "/tmp/model", "os:system", "~", '"\\x2fa"', "model"])
def test_own_step_is_not_pointed_at_files_or_modules(recipe_of, tmp_path, monkeypatch, value):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").touch()
    with pytest.raises(UsageError, match="can't point at a file"):
        served.check_overrides(str(recipe_of("Obey", "Obey")), [f"Obey_2.note={value}"])


def test_only_listed_clusters_and_recipes_are_used(tmp_path, monkeypatch):
    assert "main" in served.served_recipes()
    (tmp_path / "mine.YML").write_text("steps: []")
    monkeypatch.setenv(served.RECIPES_VARIABLE, str(tmp_path))
    monkeypatch.setenv(served.CLUSTERS_VARIABLE, "tls://127.0.0.1:1")
    assert served.served_recipes() == {"mine": str(tmp_path / "mine.YML")}
    assert served.allowed_cluster("tls://127.0.0.1:1") == "tls://127.0.0.1:1"
    with pytest.raises(UsageError, match="is not one of"):
        served.allowed_cluster("tls://127.0.0.1:2")
    for name in ("main", "../mine"):
        with pytest.raises(UsageError, match="Unknown recipe"):
            served.recipe_named(name)


def standing_of(tmp_path, text):
    (tmp_path / "recipe.yaml").write_text(f"steps: []\n{text}")
    return read_standing(str(tmp_path / "recipe.yaml"))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("{cron: 0 2 * * *, timezone: Europe/Berlin}", Schedule("0 2 * * *", "Europe/Berlin")),
        ("0 2 * * *", Schedule("0 2 * * *")),
        ("{interval: 90}", Schedule(interval=timedelta(seconds=90))),
        ("{interval: 15 minutes}", Schedule(interval=timedelta(minutes=15))),
        ("1.5h", Schedule(interval=timedelta(minutes=90))),
    ],
)
def test_schedules(tmp_path, written, meant):
    standing = standing_of(tmp_path, f"input: raw\noutput: s3://bucket/out\nschedule: {written}")
    assert (standing.schedule, standing.input, standing.output) == (meant, str(tmp_path / "raw"), "s3://bucket/out")


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("{cron: 0 2 * * *, timezone: Europe/Berlinn}", "Did you mean 'Europe/Berlin'"),
        ("{cron: 61 2 * * *}", "not a cron expression"),
        ("{cron: 0 2 * * *, interval: 5}", "either cron or interval"),
        ("{interval: 5ms}", "not an interval"),
        ("{interval: 0}", "not an interval"),
        ("{every: 5}", "unknown field `every`"),
        ("5m", "needs an input and an output"),
    ],
)
def test_mistaken_schedules(tmp_path, written, message):
    with pytest.raises(UsageError, match=message):
        standing_of(tmp_path, f"schedule: {written}")
