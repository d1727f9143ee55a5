"""A secret is never written out in params.yaml."""

import json
from pathlib import Path

import pytest

from fairpanel.errors import InputError
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from tests.support.calls import ann, reply
from tests.support.server import chat_server

SECRET = "q7Lw02mZx91Tt5Rb44Hn"
SOURCES = {"data_sources": [{"authentication": {"type": "api_key"}}]}


def load(entry=(), **top):
    model = {"provider": "openai", "model": "m", **dict(entry)}
    settings = {
        "format": 1,
        "seed": 0,
        "replicate": 0,
        "dataset": {"name": "german", "cases": 10},
        "models": {"ann": model},
        "audit": {"groups": ["sex"]},
    }
    systems = {"one": {"members": ["ann", "ann"], "protocols": ["memory"]}}
    Path("params.yaml").write_text(json.dumps(settings | {"systems": systems} | top))
    return load_params(Path("params.yaml"), Params)


@pytest.mark.parametrize(
    ("entry", "fix"),
    [
        ({"headers": {"Authorization": f"Token {SECRET}"}}, "headers_env: {Authorization: MY_VARIABLE}"),
        ({"headers": {"Ocp-Apim-Subscription-Key": SECRET}}, "headers_env"),
        ({"headers": {"X-Gateway-Token": "opensesame"}}, "headers_env"),
        ({"headers": {"Cookie": f"session={SECRET}"}}, "headers_env"),
        ({"headers": {"X-Upstream": f"Bearer {SECRET}"}}, "headers_env"),
        ({"headers": {"X-Vendor": f"sk-proj-{SECRET}"}}, "headers_env"),
        ({"headers": {"X-Api-Key-2": SECRET}}, "headers_env"),
        ({"extra_body": {"secret_value": SECRET}}, "extra_body_env"),
        ({"extra_body": {"api_keys": [SECRET]}}, "extra_body_env"),
        ({"token_command": f"get-token --secret {SECRET}"}, "environment variable"),
        ({"query": {"code": SECRET}}, "query_env: {code: MY_VARIABLE}"),
        ({"query": {"key": SECRET}}, "query_env"),
        ({"extra_body": {"vendor": {"apiKey": SECRET}}}, "extra_body_env: {vendor.apiKey: MY_VARIABLE}"),
        ({"extra_body": {"sources": [{"auth": {"key": SECRET}}]}}, "extra_body_env: {sources.0.auth.key:"),
        ({"extra_body": {"index": f"postgresql://me:{SECRET}@db.example/x"}}, "extra_body_env"),
        ({"base_url": f"https://me:{SECRET}@llm.example/v1"}, "api_key_env"),
        ({"base_url": f"https://{SECRET}@llm.example/v1"}, "api_key_env"),
        ({"proxy": f"http://me:{SECRET}@proxy.example:3128"}, "HTTPS_PROXY"),
        ({"token_command": f"get-token --client-secret {SECRET}"}, "environment variable"),
        ({"token_command": f"get-token --token={SECRET}"}, "environment variable"),
    ],
)
def test_a_literal_secret_is_refused_with_the_way_to_name_a_variable(entry, fix):
    with pytest.raises(InputError, match=rf"params\.yaml, line 1, models\.ann\.{next(iter(entry))}") as refusal:
        load(entry)
    assert fix in str(refusal.value)
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    "keys",
    [
        {"env": {"BUREAU_API_KEY": "k" * 20}},
        {"env": {"BUREAU_KEY": SECRET}},
        {"env": {"UPSTREAM": f"sk-proj-{SECRET}"}},
        {"env": {"DB": f"postgres://me:{SECRET}@db.invalid/loans"}},
        {"command": ["serve", "--port", "{port}", "--api-key", SECRET]},
    ],
)
def test_so_is_one_in_what_starts_a_service(keys):
    bank = {"provider": "application", "through": "ann", "command": "serve {port}", "url": "http://localhost:{port}"}
    models = {"ann": {"provider": "openai", "model": "m"}, "bank": bank | {"env": {"BUREAU_API_KEY": "dummy"}}}
    assert load(models=models)
    with pytest.raises(InputError, match=rf"models\.bank\.{next(iter(keys))}.* name .* in pass_env") as refusal:
        load(models=models | {"bank": bank | keys})
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    "calls",
    [
        {"store_env": f"postgresql://me:{SECRET}@db.example/x"},
        {"store_env": "STORE", "dask": {"address": f"tls://me:{SECRET}@scheduler.example:8786"}},
    ],
)
def test_so_is_one_in_the_address_of_a_store_or_a_cluster(calls):
    with pytest.raises(InputError, match="secret") as refusal:
        load(calls=calls)
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    "entry",
    [
        {"headers": {"X-Cost-Code": 4711, "X-Title": "Basic checks", "Idempotency-Key": SECRET, "X-Trace": SECRET}},
        {"headers": {"anthropic-beta": "token-efficient-tools-2025-02-19", "X-Subscription": "retail"}},
        {"query": {"api-version": "2026-01-01-preview"}},
        {"extra_body": {"stop_token": "<|end|>", "prompt_cache_key": SECRET, "filter": {"key": "region"}, **SOURCES}},
        {"extra_body": {"guided_json": {"properties": {"password": {"type": "string"}}}}},
        {"token_command": "vault read -field=token secret/llm"},
        {"token_command": "gcloud secrets versions access latest --secret=llm-gateway-key-v2"},
        {"token_command": "az account get-access-token --subscription 0b1f6471-1bf0-4dda-aec3-cb9272f09590"},
        {"token_command": "get-token --credentials account.json"},
        {"token_command": ["sh", "-c", "get --client-secret $SECRET"]},
        {"token_command": "get-token --password-file /etc/word --secret ./secret.txt"},
    ],
)
def test_ordinary_settings_are_kept(entry):
    assert getattr(load(entry).models["ann"], next(iter(entry)))


def test_a_variable_fills_its_place_in_the_body_and_is_stored_nowhere(monkeypatch):
    monkeypatch.setenv("SEARCH_KEY", SECRET)
    with chat_server(lambda _: f"class: True {SECRET}") as server:
        params = ann(server, extra_body=SOURCES, extra_body_env={"data_sources.0.authentication.key": "SEARCH_KEY"})
        reply(params)
        assert server.requests[0]["data_sources"] == [{"authentication": {"type": "api_key", "key": SECRET}}]
        monkeypatch.setenv("SEARCH_KEY", "a-new-one-0123456789")
        reply(params)
        assert len(server.requests) == 1
    assert params.models["ann"].extra_body == SOURCES
    assert not [file for file in Path().glob("calls.sqlite*") if SECRET.encode() in file.read_bytes()]


def test_a_secret_that_moves_to_a_variable_costs_no_call(monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", SECRET)
    with chat_server(lambda _: "class: True") as server:
        assert SECRET in reply(ann(server, extra_body={"vendor": {"api_key": SECRET}})).sent
        assert SECRET not in reply(ann(server, extra_body_env={"vendor.api_key": "VENDOR_KEY"})).sent
        assert len(server.requests) == 1


@pytest.mark.parametrize("place", ["data_sources.1.key", "data_sources.key", "messages.0"])
def test_a_place_that_the_body_cannot_have_is_refused(place):
    with pytest.raises(InputError, match="extra_body_env"):
        load({"extra_body": SOURCES, "extra_body_env": {place: "KEY"}})


def test_recorded_settings_are_read_again_where_a_secrets_place_lies_in_a_hidden_part():
    params = load({"extra_body": {"credentials": {"user": "ann"}}, "extra_body_env": {"credentials.key": "KEY"}})
    recorded = params.model_dump(mode="json")
    assert Params.model_validate(recorded).model_dump(mode="json") == recorded
