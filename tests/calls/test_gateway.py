import base64
import logging
import ssl
import sys
from pathlib import Path

import pytest
import trustme

from fairpanel.errors import InputError, RunError
from fairpanel.models.providers.credentials import key_variable
from fairpanel.models.providers.routes import proxy_for
from tests.support.calls import ann, ask, call, cases, entry, reply, settings
from tests.support.proxy import proxy_to
from tests.support.server import chat_server, completion, error, in_turn

KEY, HEADER, QUERY = "sk-key-0123456789", "header-0123456789", "query/0123456789"
BASIC = "Basic " + base64.b64encode(b"me:p@ss-0123456789").decode()


@pytest.fixture
def secrets(monkeypatch):
    for name, value in {"KEY": KEY, "HEADER": HEADER, "QUERY": QUERY}.items():
        monkeypatch.setenv(name, value)
    return {"api_key_env": "KEY", "headers_env": {"X-Gate": "HEADER"}, "query_env": {"sig": "QUERY"}}


@pytest.fixture
def tls():
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    client = authority.issue_cert("audit.test")
    client.cert_chain_pems[0].write_to_path("client.pem")
    client.private_key_pem.write_to_path("client.key")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    return context


def test_each_endpoint_gets_its_own_credentials_and_none_from_openai_variables(server, secrets, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer ambient\nX-Custom: ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/ambient")
    with chat_server() as other:
        own = entry(server, headers={"X-Team": "credit"}, query={"api-version": "2026-01"}, **secrets)
        agents = {"ann": own, "bob": entry(other), "cat": entry(other, provider="openai")}
        ask(settings(agents), [call(agent=name) for name in agents])
    (headers,) = server.headers
    assert (headers["authorization"], headers["x-gate"], headers["x-team"]) == (f"Bearer {KEY}", HEADER, "credit")
    assert server.paths == ["/v1/chat/completions?api-version=2026-01&sig=query/0123456789"]
    assert other.paths == ["/v1/chat/completions"] * 2
    assert not {"authorization", "x-gate", "x-team"} & {name for seen in other.headers for name in seen}
    assert "ambient" not in str(server.headers + other.headers)


def test_a_providers_usual_key_is_for_its_own_address_only():
    def variable(**keys):
        return key_variable(settings({"ann": {"model": "m", **keys}}).models["ann"])

    assert variable(provider="openai") == "OPENAI_API_KEY"
    assert variable(provider="openai", base_url="https://gateway.test/v1") is None
    assert variable(provider="openai", base_url="http://api.openai.com/v1") is None
    assert variable(provider="azure", base_url="https://gateway.test/v1") == "AZURE_OPENAI_API_KEY"


def test_a_missing_key_of_any_agent_is_found_before_the_first_call(server):
    params = settings({"ann": entry(server), "bob": entry(server, api_key_env="BOBS_KEY")})
    with pytest.raises(InputError, match=r"models\.bob\.api_key_env: the environment variable BOBS_KEY is not set"):
        reply(params)
    assert not server.requests


def test_secrets_that_a_server_echoes_reach_no_error_log_or_store(server, secrets, caplog, capsys):
    caplog.set_level(logging.DEBUG)

    def echoing(body):
        echoed = f"{server.current.headers} {server.paths[-1]}"
        return completion(echoed, model=KEY) if len(server.requests) == 1 else error(401, message=echoed[-250:])

    server.answer = echoing
    with pytest.raises(RunError, match=r"\[hidden\].*Check the key in KEY") as raised:
        ask(ann(server, concurrency=1, **secrets), cases(2))
    stored = b"".join(path.read_bytes() for path in Path().glob("calls.sqlite*")).decode("latin-1")
    assert "Bearer [hidden]" in stored
    assert "0123456789" not in str(raised.value) + stored + caplog.text + str(capsys.readouterr())


def test_settings_as_json_hold_no_secret():
    keys = {
        "base_url": "https://me:SECRET@gateway.test/v1",
        "proxy": "http://me:SECRET@proxy.test:3128",
        "headers": {"X-Key": "SECRET"},
        "query": {"sig": "SECRET"},
        "token_command": "vault read --token SECRET",
    }
    params = settings({"ann": {"provider": "openai-compatible", "model": "m", **keys}})
    view = params.models["ann"].model_dump(mode="json", exclude_defaults=True)
    assert (view["base_url"], view["headers"]) == ("https://gateway.test/v1", {"X-Key": "[hidden]"})
    assert "SECRET" not in f"{view} {params!r} {params} {params.model_dump_json()} {params.models['ann'].endpoint}"


def test_credentials_in_the_address_or_an_own_header_authorise_the_call(server):
    reply(ann(server, base_url=server.url.replace("//", "//me:p%40ss-0123456789@")))
    reply(ann(server, headers={"authorization": "Token own"}), call(1))
    assert [headers["authorization"] for headers in server.headers] == [BASIC, "Token own"]


def test_a_private_authority_is_trusted_only_when_named(tls):
    with chat_server(tls=tls) as server:
        with pytest.raises(RunError, match=r"certificate that is not trusted.*ca_file"):
            reply(ann(server))
        assert reply(ann(server, ca_file="ca.pem")).text == "class: True"


def test_a_client_certificate_is_shown_to_the_gateway(tls):
    tls.verify_mode = ssl.CERT_REQUIRED
    with chat_server(tls=tls) as server:
        with pytest.raises(RunError, match="certificate"):
            reply(ann(server, ca_file="ca.pem"))
        reply(ann(server, ca_file="ca.pem", client_cert="client.pem", client_key="client.key"))
    assert len(server.requests) == 1


@pytest.mark.parametrize("key", ["ca_file", "client_cert"])
def test_a_certificate_that_cannot_be_loaded_is_named(server, key):
    with pytest.raises(InputError, match=rf"models\.ann\.{key}: lost\.pem could not be loaded"):
        reply(ann(server, **{key: "lost.pem"}))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("secure", [False, True])
def test_calls_pass_through_a_proxy_with_its_password(tls, secure):
    with chat_server(tls=tls if secure else None) as server, proxy_to(server.server_port, BASIC) as proxy:
        with pytest.raises(RunError, match=r"407.*proxy") as raised:
            reply(ann(server, ca_file="ca.pem", proxy=f"http://me:wrong-word@{proxy.address}"))
        assert "wrong-word" not in str(raised.value)
        reply(ann(server, ca_file="ca.pem", proxy=f"http://me:p%40ss-0123456789@{proxy.address}"))
    assert proxy.heads[-1].startswith("CONNECT" if secure else f"POST {server.url}")
    assert len(server.requests) == 1


def test_the_environments_proxy_serves_other_machines_only(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", "inside.test")
    hosts = ["outside.test", "inside.test", "127.0.0.1", "localhost"]
    params = settings({host: {"provider": "vllm", "model": "m", "base_url": f"https://{host}/v1"} for host in hosts})
    assert [proxy_for(model) for model in params.models.values()] == ["http://proxy.test:3128", None, None, None]


def test_the_token_command_runs_again_once_for_a_burst_of_401s(server):
    Path("token.sh").write_text('echo >> runs; echo "token-$(wc -l < runs | tr -d " ")"')

    def expiring(body):
        stale = server.current.headers["authorization"] == "Bearer token-1" and len(server.requests) > 10
        return error(401) if stale else "class: True"

    server.answer = expiring
    assert len(ask(ann(server, token_command="sh token.sh"), cases(40))) == 40
    assert {headers["authorization"] for headers in server.headers} == {"Bearer token-1", "Bearer token-2"}


def test_tokens_that_expire_faster_than_the_calls_in_flight_still_finish_the_run(server):
    uses = []

    def expiring(body):
        uses.append(token := server.current.headers["authorization"])
        return "class: True" if uses.count(token) <= (20 if token == uses[0] else 5) else error(401)

    server.answer = expiring
    assert len(ask(ann(server, token_command=["sh", "-c", "sleep 0.05; echo token-$$"]), cases(60))) == 60


def test_a_fresh_token_that_is_refused_stops_the_run(server):
    server.answer = in_turn(error(401))
    with pytest.raises(RunError, match="401"):
        reply(ann(server, token_command="echo token"))
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ([sys.executable, "-c", "print('SECRET'); exit('SECRET')"], "ended with status 1"),
        (["echo", "token: SECRET"], "did not print one token"),
        (["./no-such-program", "SECRET"], "could not be run"),
    ],
)
def test_a_failed_token_command_is_named_and_its_output_is_not_shown(server, command, message):
    with pytest.raises((RunError, InputError), match=rf"models\.ann\.token_command.*{message}") as raised:
        reply(ann(server, token_command=command))
    assert "SECRET" not in str(raised.value)
    assert not server.requests
