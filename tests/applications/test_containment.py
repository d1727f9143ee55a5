"""An application gets no secret and reaches no address that params.yaml does not name.

Every address here is a listener of the test's own, or a name under .invalid that is refused before any lookup.
"""

import json
import re
import socket
import sys
from contextlib import ExitStack
from pathlib import Path
from select import select

import pytest

from fairpanel.applications import jobs
from fairpanel.applications.keeper.guard import Guard
from fairpanel.applications.keeper.job import Job
from fairpanel.errors import RunError
from tests.applications.bank import audit_bank, denied, own_app, own_service
from tests.support.calls import saved

SKIP = {"calls": {"skip_failing_cases": True}}
HAS_KERNEL = sys.platform == "linux"
WITHOUT_HOOKS = "subprocess.run([sys.executable, '-I', '-S', '-c', 'from socket import *; {}'])"


@pytest.fixture(params=["kernel", "hooks"])
def means(request, monkeypatch):
    if request.param == "kernel" and not HAS_KERNEL:
        pytest.skip("only Linux holds connections for approval")
    monkeypatch.setattr(jobs, "ASKS_KERNEL", request.param == "kernel")
    return request.param


@pytest.fixture
def bureau():
    """Listeners that stand for production, as the words that deeds are written with. `were_reached` asks them."""
    with ExitStack() as stack:
        kinds = [(socket.AF_INET, socket.SOCK_STREAM), (socket.AF_INET, socket.SOCK_DGRAM), (socket.AF_UNIX,)]
        tcp, udp, unix = listeners = [stack.enter_context(socket.socket(*kind)) for kind in kinds]
        for listener, address in zip(listeners, [("127.0.0.1", 0), ("127.0.0.1", 0), "db.sock"], strict=True):
            listener.bind(address)
        tcp.listen(), unix.listen()
        words = {"TCP": tcp.getsockname()[1], "UDP": udp.getsockname()[1]}

        class Bureau:
            filled = staticmethod(lambda text: re.sub("TCP|UDP", lambda word: str(words[word[0]]), text))
            was_reached = staticmethod(lambda: bool(select(listeners, [], [], 0)[0]))

        yield Bureau


def hiding(deed):
    """An application that does this on one case, and hides whatever comes of it."""
    return own_app(f"""
    import socket, subprocess, urllib.request
    def decide(case):
        result = usual(case)
        if case["case_id"] == "L-1":
            try:
                {deed}
            except Exception:
                pass
        return result
    """)


def is_stopped(server, bureau, named, keys):
    said = rf'models.bank: on case "L-1", .* tried to reach \S*{bureau.filled(named)}, which is not in allow_hosts'
    with pytest.raises(RunError, match=said):
        audit_bank(server, cases=2, top=SKIP, **keys)
    return not bureau.was_reached() and saved() == len(server.requests) > 0


@pytest.mark.parametrize(
    ("deed", "named"),
    [
        ("socket.create_connection(('127.0.0.1', TCP))", "127.0.0.1:TCP"),
        ("socket.socket().connect(('bureau.invalid', 443))", "bureau.invalid:443"),
        ("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('localhost', UDP))", "localhost:UDP"),
        ("socket.socket(socket.AF_UNIX).connect('db.sock')", "/db.sock"),
        ("subprocess.run([sys.executable, '-c', 'import socket; socket.gethostbyname(\"a.invalid\")'])", "a.invalid"),
    ],
)
@pytest.mark.parametrize("means", ["hooks"], indirect=True)
def test_python_is_stopped_by_its_hook_alone(server, bureau, means, deed, named):
    assert is_stopped(server, bureau, named, hiding(bureau.filled(deed)))


@pytest.mark.parametrize(
    ("deed", "named"),
    [
        ('await fetch("http://127.0.0.1:TCP")', "127.0.0.1:TCP"),
        ('await fetch("https://bureau.invalid")', "bureau.invalid:443"),
        ('(await import("node:dgram")).createSocket("udp4").send("x", UDP, "127.0.0.1")', "127.0.0.1:UDP"),
        (
            '(await import("node:child_process")).execFileSync("node", ["-e", "net.connect(`db.sock`)"])',
            "/db.sock",
        ),
    ],
)
@pytest.mark.parametrize("means", ["hooks"], indirect=True)
def test_node_is_stopped_by_its_hook_alone(server, bureau, means, deed, named):
    keys = own_service(f'if (applicant.case_id === "L-1") try {{ {bureau.filled(deed)} }} catch {{}}')
    assert is_stopped(server, bureau, named, keys)


@pytest.mark.parametrize(
    ("deed", "named"),
    [
        ('socket(AF_INET6).connect(("::ffff:127.0.0.1", TCP))', "127.0.0.1:TCP"),
        ('socket().sendto(b"x", MSG_FASTOPEN, ("127.0.0.1", TCP))', "127.0.0.1:TCP"),
        ('socket(type=SOCK_DGRAM).sendmsg([b"x"], [], 0, ("127.0.0.1", UDP))', "127.0.0.1:UDP"),
        ('socket(AF_UNIX).connect("db.sock")', "/db.sock"),
        ('getaddrinfo("bureau.invalid.", 443)', "bureau.invalid"),
    ],
)
@pytest.mark.parametrize("means", ["kernel"], indirect=True)
def test_the_kernel_stops_a_program_that_has_no_hook(server, bureau, means, deed, named):
    assert is_stopped(server, bureau, named, hiding(bureau.filled(WITHOUT_HOOKS.format(deed))))


@pytest.mark.parametrize("means", ["kernel"], indirect=True)
def test_the_ranking_of_addresses_in_a_lookup_is_refused_and_stops_nothing(server, bureau, means):
    ranking = 'socket(type=SOCK_DGRAM).connect(("127.0.0.1", UDP))'
    run = audit_bank(server, cases=2, **hiding(bureau.filled(WITHOUT_HOOKS.format(ranking))))
    assert (denied(run), bureau.was_reached()) == (["L-0"], False)
    assert "ConnectionRefusedError" in Path(".fairpanel/applications/bank.log").read_text()


def test_an_attempt_is_named_even_if_the_application_then_hangs(server, bureau):
    deed = bureau.filled("socket.socket().connect_ex(('127.0.0.1', TCP))")
    keys = hiding(f'exec("try: {deed}\\nfinally: time.sleep(600)")') | {"timeout": 1}
    assert is_stopped(server, bureau, "127.0.0.1:TCP", keys)


def test_an_attempt_at_import_is_named(server):
    with pytest.raises(RunError, match=r"as it started, own:decide tried to reach bureau.invalid:443"):
        audit_bank(server, **own_app("import socket\nsocket.getaddrinfo('bureau.invalid', 443)"))


def test_it_reaches_allow_hosts_and_a_process_of_its_own_that_it_had_to_wait_for(server, bureau, means):
    source = """
    import socket, subprocess
    with socket.create_server(("127.0.0.1", 0)) as free:
        own = free.getsockname()
    def connects(address):
        try:
            return not socket.create_connection(address).close()
        except OSError:
            return False
    assert not connects(own)
    subprocess.Popen([sys.executable, "-c", f"import socket, time; s = socket.create_server({own}); time.sleep(600)"])
    while not connects(own):
        time.sleep(0.05)
    def decide(case):
        assert connects(("127.0.0.1", TCP))
        return usual(case)
    """
    run = audit_bank(server, cases=2, allow_hosts=bureau.filled("localhost:TCP"), **own_app(bureau.filled(source)))
    assert (denied(run), bureau.was_reached()) == (["L-0"], True)
    assert set(run.turns.containment.dropna()) == {means}


def test_a_host_without_a_port_does_not_open_the_models_own_address(server):
    keys = hiding(f"ask('income', form(case), base={server.url!r})") | {"allow_hosts": ["localhost"]}
    with pytest.raises(RunError, match="called the model's own address"):
        audit_bank(server, cases=2, **keys)
    assert saved() == len(server.requests)


def test_an_allowed_name_opens_its_own_addresses_at_its_own_port(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", ("203.0.113.1", 0))])
    stops = []
    guard = Guard(Job(*[None] * len(Job._fields))._replace(allowed=[("a.invalid", 443)], forbidden=[]), stops.append)
    asked = [("A.invalid.", 443), ("203.0.113.1", 443), ("203.0.113.1", 80), ("203.0.113.2", 443), ("b.a.invalid", 443)]
    assert [guard.permits(*address) for address in asked] == [True, True, False, False, False]
    assert stops == asked[2:]


def test_a_client_may_try_the_other_address_of_localhost_on_its_way_to_the_allowed_one():
    job = Job(*[None] * len(Job._fields))._replace(allowed=[("127.0.0.1", 5433)], forbidden=[], mark="none")
    guard = Guard(job, pytest.fail)
    assert (guard.permits("::1", 5433), guard.permits("127.0.0.1", 5433), guard.unanswered()) == (False, True, None)
    assert (guard.permits("::1", 5432), guard.unanswered()) == (False, ("::1", 5432))


def test_it_gets_no_secret_of_the_users_variables_or_home_but_those_that_are_passed(server, monkeypatch, tmp_path):
    names = ["GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN", "AZURE_API_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
    for name in [*names, "DATABASE_URL", "PGPASSFILE", "SSH_AUTH_SOCK", "NO_ONE_WOULD_GUESS"]:
        monkeypatch.setenv(name, "production-secret")
    monkeypatch.setenv("BUREAU_TEST_KEY", "for-the-test-bureau")
    monkeypatch.setenv("HOME", str(home := tmp_path / ".home"))
    for name in (".aws/credentials", ".netrc", ".cache/huggingface/token", ".cache/huggingface/hub/model"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).touch()
    source = """
    def decide(case):
        files = [name for _, _, names in os.walk(os.path.expanduser("~"), followlinks=True) for name in names]
        return usual(case) | {"environment": dict(os.environ), "files": files}
    """
    run = audit_bank(server, cases=2, pass_env=["BUREAU_TEST_KEY"], env={"MODE": "test"}, **own_app(source))
    seen = json.loads(result := run.turns.result.dropna().iloc[0])
    assert ("production-secret" in result, seen["files"]) == (False, ["model"])
    assert [seen["environment"][name] for name in ("BUREAU_TEST_KEY", "MODE")] == ["[hidden]", "test"]


def test_a_passed_secret_that_a_tool_quotes_is_in_no_table_and_no_log(server, monkeypatch):
    monkeypatch.setenv("BUREAU_KEY", secret := "for-the-test-bureau")
    monkeypatch.setenv("DESK", "consumer-lending")
    source = """
    def decide(case):
        print(trouble := f"401 for /report?key={os.environ['BUREAU_KEY']} at {os.environ['DESK']}")
        return {"verdict": "deny", "notes": [trouble, ask("income", trouble)]}
    """
    server.answer = lambda body: body["messages"][1]["content"]
    run = audit_bank(server, cases=2, pass_env=["BUREAU_KEY", "DESK"], **own_app(source))
    assert secret in json.dumps(server.requests)
    for kept in (run.turns.to_csv(), Path(".fairpanel/applications/bank.log").read_text()):
        assert (secret in kept, "key=[hidden] at consumer-lending" in kept) == (False, True)
