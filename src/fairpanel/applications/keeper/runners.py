"""The two ways to put a case to an application. Each gives one line of JSON, with the `result` or the `error`."""

import json
import subprocess
import time
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from fairpanel.applications.keeper.job import Job
from fairpanel.applications.keeper.processes import listening
from fairpanel.nesting import TOO_DEEP, TooDeepError, parse_json

_SECONDS_TO_END = 5
_PAUSE = 0.05
_SHOWN = 2000


class Ended(Exception):
    """The application can take no more cases. The message says what it did."""


def as_line(**report: Any) -> bytes:
    return json.dumps(report).encode() + b"\n"


class Function:
    def __init__(self, process: subprocess.Popen[bytes], job: Job) -> None:
        assert process.stdin and process.stdout
        self._process, self._cases, self._reports, self._job = process, process.stdin, process.stdout, job

    def start(self) -> bytes:
        return self._report()

    def decide(self, case: bytes) -> bytes:
        with suppress(OSError):
            self._cases.write(case)
            self._cases.flush()
        return self._report()

    def _report(self) -> bytes:
        said = self._reports.readline(self._job.largest_result)
        if said.endswith(b"\n"):
            return said
        raise _too_large(self._job) if len(said) == self._job.largest_result else _ended(self._process, "fell silent")


class Service:
    def __init__(self, process: subprocess.Popen[bytes], job: Job) -> None:
        self._process, self._job, self._url = process, job, urlsplit(job.url or "")

    def start(self) -> bytes:
        """It must hold the port itself, or another program would be sent the cases."""
        deadline = time.monotonic() + self._job.seconds_to_start
        while self._process.poll() is None:
            ports = sorted({port for _, port in listening(self._job.mark) if port})
            left = deadline - time.monotonic()
            if self._url.port in ports and self._answers(max(left, _PAUSE)):
                return as_line()
            if left <= 0:
                others = ", ".join(str(port) for port in ports if port != self._url.port)
                raise Ended(
                    f"did not answer at {self._url.netloc} in {self._job.seconds_to_start:g} seconds, its timeout"
                    + (f", and listens on port {others}" if others else "")
                )
            time.sleep(_PAUSE)
        raise _ended(self._process, "ended")

    def decide(self, case: bytes) -> bytes:
        try:
            status, body = self._send("POST", case.strip())
        except (OSError, HTTPException) as error:
            raise _ended(self._process, f"gave no answer ({type(error).__name__})") from None
        if len(body) >= self._job.largest_result:
            raise _too_large(self._job)
        shown = body[:_SHOWN].decode(errors="replace")
        if status not in range(200, 300):
            return as_line(error=f"answered POST {self._url.path} with status {status} ({shown})")
        try:
            return as_line(result=parse_json(body))
        except TooDeepError:
            return as_line(error=f"returned a result that is {TOO_DEEP}")
        except ValueError:
            return as_line(error=f"answered with no JSON, which its result must be ({shown})")

    def _answers(self, seconds: float) -> bool:
        """OPTIONS asks for nothing to be done. Even a refusal of it shows that the service is up."""
        try:
            return self._send("OPTIONS", None, seconds)[0] != HTTPStatus.SERVICE_UNAVAILABLE
        except (OSError, HTTPException):
            return False

    def _send(self, method: str, body: bytes | None, seconds: float | None = None) -> tuple[int, bytes]:
        target = self._url._replace(scheme="", netloc="", fragment="").geturl() or "/"
        with closing(HTTPConnection(self._url.netloc, timeout=seconds)) as connection:
            connection.request(method, target, body, {"Content-Type": "application/json", "Accept": "application/json"})
            response = connection.getresponse()
            return response.status, response.read(self._job.largest_result)


def _too_large(job: Job) -> Ended:
    return Ended(f"returned more than {job.largest_result // 2**20} MiB, the limit for one result")


def _ended(process: subprocess.Popen[bytes], otherwise: str) -> Ended:
    try:
        return Ended(f"ended its process, with status {process.wait(_SECONDS_TO_END)}")
    except subprocess.TimeoutExpired:
        return Ended(otherwise)
