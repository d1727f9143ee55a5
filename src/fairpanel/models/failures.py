"""Sort a failed attempt into its class: retry it, stop the run, or record a non-decision."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from fairpanel.models.interface import Failure

_NO_MONEY = re.compile(r"insufficient_quota|credit_balance_exhausted|billing_not_active|\w*spend_limit_exceeded")
_SPEND_CAP = re.compile(r"spend(ing)? (limit|cap)|api usage limits?|credit balance is too low", re.IGNORECASE)
_FILTERED = {"content_filter", "content_policy_violation", "invalid_prompt", "ResponsibleAIPolicyViolation"}
_TOO_LONG = {"context_length_exceeded", "exceed_context_size_error"}
_TOO_LONG_WORDS = re.compile(
    r"prompt is too long|maximum (context|prompt|model) length|context (size|window|length)"
    r"|input token count.*exceeds|input is too long",
    re.IGNORECASE,
)
_RETRY_CODES = {"rate_limit_exceeded": 429, "rate_limit_error": 429, "overloaded_error": 529}
_STOP_CODES = {"invalid_api_key": 401, "authentication_error": 401, "permission_error": 403, "model_not_found": 404}
_FIXES = {
    401: "Check the key",
    403: "Check that the key may use this model",
    404: "Check base_url and the name of the model",
    407: "Check the proxy's user name and password",
}


class Retry(Exception):
    """Another attempt may succeed. `wait` is the pause that the server asked for."""

    def __init__(self, cause: str, *, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(cause)
        self.status, self.wait = status, wait


class Unreachable(Retry):
    """No connection was made."""


class Stop(Exception):
    """Every later call would fail in the same way."""

    def __init__(self, cause: str, fix: str, *, status: int | None = None) -> None:
        super().__init__(cause)
        self.fix, self.status = fix, status


class NonDecision(Exception):
    """The model's own behaviour on this case, which is stored and counted."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure: Failure = failure


def classify(status: int, body: Any, headers: Mapping[str, str]) -> Retry | Stop | NonDecision:
    """The error's code decides first, then the status, then the wording."""
    error = _error_in(body)
    codes = {str(code) for code in (error.get("code"), error.get("type")) if code}
    message = str(error.get("message") or error.get("detail") or "")
    if status < 300:  # An error inside a success has its real status in its code.
        known = _RETRY_CODES | _STOP_CODES
        named = [int(code) if re.fullmatch(r"[45]\d\d", code) else known.get(code) for code in sorted(codes)]
        status = next(filter(None, named), status)
    labels = [str(status), *sorted(codes - {str(status)}), *([f"field {error['param']}"] if error.get("param") else [])]
    cause = f"answered {', '.join(labels)}" + (f" ({message})" if message else "")
    wait = _wait(headers, error)

    if status == 402 or any(map(_NO_MONEY.fullmatch, codes)) or (wait is None and _SPEND_CAP.search(message)):
        return Stop(cause, "The account's quota or credit is spent. Top it up", status=status)
    if codes & _FILTERED or (status == 403 and _was_moderated(error, message)):
        return NonDecision("filtered")
    if codes & _TOO_LONG:
        return NonDecision("too_long")
    if status < 300 or status in (408, 409, 429) or status >= 500:
        return Retry(cause, status=status, wait=wait)
    if status in (400, 413, 422) and _TOO_LONG_WORDS.search(message):
        return NonDecision("too_long")
    if status < 400:
        return Stop(cause, "Redirects are not followed, lest the key go elsewhere. Correct base_url", status=status)
    return Stop(cause, _FIXES.get(status, "Correct or remove the setting that it names"), status=status)


def classify_exception(error: Exception) -> Retry | Stop | NonDecision:
    """For errors from a LangChain model or a user's function, which may wrap any client library."""
    response = getattr(error, "response", None)
    for status in (getattr(error, "status_code", None), getattr(response, "status_code", None)):
        if isinstance(status, int):
            body = getattr(error, "body", None) or str(error)
            return classify(status, body, getattr(response, "headers", None) or {})
    kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
    cause = f"raised {type(error).__name__} ({error})"
    if "ContextOverflow" in kinds:
        return NonDecision("too_long")
    if re.search("Timeout|Connect|RateLimit|TransportError", kinds):
        return Retry(cause, status=429 if "RateLimit" in kinds else None)
    return Stop(cause, "Correct that code")


def _error_in(body: Any) -> Mapping[str, Any]:
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    return body if isinstance(body, dict) else {"message": body}


def _was_moderated(error: Mapping[str, Any], message: str) -> bool:
    metadata = error.get("metadata")
    return (isinstance(metadata, dict) and "flagged_input" in metadata) or "requires moderation" in message


def _wait(headers: Mapping[str, str], error: Mapping[str, Any]) -> float | None:
    details = error.get("details")
    delays = [d.get("retryDelay") for d in details if isinstance(d, dict)] if isinstance(details, list) else []
    asked = [(headers.get("retry-after-ms"), 0.001), (headers.get("retry-after"), 1), *((d, 1) for d in delays)]
    for text, unit in asked:
        if found := re.fullmatch(r"(\d+(?:\.\d+)?)s?", str(text).strip()):
            return float(found[1]) * unit
        try:
            return max(0.0, parsedate_to_datetime(str(text)).timestamp() - time.time())
        except (ValueError, OverflowError):
            continue
    return None
