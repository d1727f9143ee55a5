"""Commands are found and written as the user's own shell would have them."""

import asyncio
import shutil
import sys

import pytest

from fairpanel.models.providers.credentials import Credentials
from fairpanel.settings.models import ModelSettings
from fairpanel.workspace.programs import typed


@pytest.mark.parametrize(
    ("platform", "written"),
    [
        ("linux", r"""cd 'C:\my loans\' 're:(a|b)' 'say "no"'"""),
        ("win32", r'cd "C:\my loans\\" "re:(a|b)" "say ""no"""'),
    ],
)
def test_a_command_is_written_in_the_quotes_of_the_platform(monkeypatch, platform, written):
    monkeypatch.setattr(sys, "platform", platform)
    assert typed("cd", "C:\\my loans\\", "re:(a|b)", 'say "no"') == written


def test_a_token_command_is_found_under_the_ending_that_the_system_gives_it(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name, path: {"cloud-login": sys.executable}[name])
    entry = ModelSettings(provider="openai", model="any", token_command=["cloud-login", "-c", "print('granted')"])
    credentials = Credentials("ann", entry)
    asyncio.run(credentials.renew(0))
    assert credentials.authorization == "Bearer granted"
