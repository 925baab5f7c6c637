import os
from pathlib import Path

import pytest

from workbench.calls import secrets
from workbench.calls.secrets import MASK, mask


@pytest.mark.parametrize(
    "name, value, is_secret",
    [
        ("PGPASSWORD", "correcthorse", True),
        ("MYSQL_PWD", "correcthorse", True),
        ("AWS_SECRET_ACCESS_KEY", "abc/def+ghi", True),
        ("LAB_TOKEN", "t0ken-of-the-lab", True),
        ("LAB_KEY", "9f86d081884c7d659a2feaa0c55ad015", True),
        ("LAB_KEY", "123e4567-e89b-12d3-a456-426614174000", True),
        ("SORT_KEY", "temperature", False),
        ("SAMPLE_KEY", "2024-03-11-calibration-a", False),
        ("SPLIT_TOKEN", "temperature", False),
        ("EOS_TOKEN", "<|endoftext|>", False),
        ("POSTGRES_PASSWORD", "postgres", False),
        ("OLDPWD", "/home/someone", False),
    ],
)
def test_a_setting_is_a_secret_by_its_name_and_value(monkeypatch, name, value, is_secret):
    Path(".env").write_text(f"{name}={value}\n")
    assert mask(value) == (MASK if is_secret else value)
    Path(".env").unlink()
    monkeypatch.setenv(name, value)
    assert mask(value) == (MASK if is_secret else value)


def test_a_key_has_an_exact_shape_that_a_name_has_not():
    for key in (
        "sk-" + "aB3" * 16,
        "sk-proj-" + "aB3_-" * 20,
        "sk-ant-api03-" + "x-" * 45,
        "hf_" + "aB" * 17,
    ):
        assert mask(f"({key})") == f"({MASK})"
    for name in ("sk-2024-03-11-calibration-a", "sk-proj-2024-03-11-calibration-b", "hf_energy_2024"):
        assert mask(name) == name


def test_a_foxden_config_that_is_loaded_during_a_run_is_masked_for_the_rest_of_it():
    from workbench.tools.foxden import configuration

    Path("node.conf").write_text("fabric_node: {auth_token: from-elsewhere}")
    with secrets.fixed("."):
        configuration.load("node.conf")
        assert mask("from-elsewhere") == MASK
    assert mask("from-elsewhere") != MASK


def test_loaded_secrets_stay_known_for_the_run(monkeypatch):
    Path(".env").write_text("OTHER_API_KEY=from-dotenv\nBEARER_TOKEN_FILE=bearer\n")
    Path("bearer").write_text("from-a-file\n")
    Path("config.yaml").write_text(
        'fabric_node:\n  auth_token: "from-config"\nagent: {api_key: from-agent}\n'
    )
    Path("deeper").mkdir()
    text = "from-dotenv from-a-file from-config from-agent"
    monkeypatch.chdir(".")
    with secrets.fixed("."):
        os.chdir("deeper")
        assert mask(text).split() == [MASK] * 4
    assert mask(text) == text
