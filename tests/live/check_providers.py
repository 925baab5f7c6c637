"""A few small calls to each real provider that is set up: `make test-live`. `make test` does not collect this file.

`WORKBENCH_LIVE_MODELS` names the models to use, with commas between them, in place of each provider's default.
"""

import pandas as pd
import pytest

from workbench import errors, settings
from workbench.models import Message, ModelSpec, aliases, complete, health, resolve, selection, spending
from workbench.models.spec import PROVIDERS
from workbench.tools import map_dataframe


def _cases():
    if named := settings.setting("WORKBENCH_LIVE_MODELS"):
        specs = [resolve(name) for name in named.split(",")]
    else:
        specs = health.configured(health.default_check()[1])
    cases = [pytest.param(spec, id=spec.reference) for spec in specs]
    for name, provider in PROVIDERS.items():
        if provider.enabling_variable and all(spec.provider != name for spec in specs):
            can_run = selection.is_set_up(name) and (named or name not in aliases.built_in())
            why = "no model of it is named" if can_run else f"{provider.enabling_variable} is not set"
            cases.append(pytest.param(None, id=name, marks=pytest.mark.skip(reason=f"{name}: {why}")))
    return cases


pytestmark = pytest.mark.parametrize("spec", _cases())


@pytest.fixture(autouse=True)
def isolated():
    """Unlike every other test, these use the developer's keys and settings."""


@pytest.fixture(scope="module", autouse=True)
def bill(pytestconfig):
    yield
    with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print(f"\nSpent: {spending.total()}")


def test_doctor_finds_it_and_its_trial_follows_a_schema(spec):
    checks = health.server_checks(spec.label, spec, offline=False, wanted=True)
    assert [check for check in checks if check.status == "failed"] == []
    (tried,) = health.trial(spec)
    assert tried.status == "ok", tried.detail


def test_a_conversation_is_answered(spec):
    talk = [
        Message("system", "Answer in one short sentence."),
        Message("user", "What is the capital of Österreich?"),
        Message("assistant", "Vienna."),
        Message("user", "What is the capital of France?"),
    ]
    assert "Paris" in complete(talk, model=spec, soft_temperature=0, max_tokens=1024)


def test_a_map_keeps_a_cut_off_reply_with_the_servers_counts(spec):
    table = pd.DataFrame({"topic": ["rain"]})
    map_dataframe(
        table, "Write a long story about {topic}.", "story", spec, max_tokens=16, samples=2, details=True
    )
    assert table["story_finish"].tolist() == ["truncated"] * 2
    assert table["story_completion_tokens"].between(1, 17).all()
    assert (table["story_prompt_tokens"] > 5).all()


def test_a_wrong_name_or_key_is_named(spec):
    if PROVIDERS[spec.provider].hosted:
        with pytest.raises(errors.BadKey):
            complete(
                "Hi",
                model=ModelSpec(spec.provider, spec.name, url=spec.url, query=spec.query, key="not-a-key"),
            )
    elif spec.provider == "compatible":
        pytest.skip("llama.cpp and its like answer to any name")
    with pytest.raises(errors.UnknownModel):
        complete(
            "Hi",
            model=ModelSpec(spec.provider, "no-such-model", url=spec.url, query=spec.query, key=spec.key),
        )


def test_a_prompt_that_is_too_long_is_refused_and_not_cut(spec):
    if PROVIDERS[spec.provider].hosted:
        pytest.skip("a hosted model's window is too dear to fill")
    with pytest.raises(errors.PromptTooLong):
        # Twice the window in tokens, which the estimate by characters takes to fit.
        complete("7 " * (spec.context_tokens * 19 // 10), model=spec, max_tokens=1)
