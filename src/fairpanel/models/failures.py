"""Sort a failed attempt into its class: retry it, stop the run, or record a non-decision."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from fairpanel.models.interface import Failure, Reply

_NO_MONEY = re.compile(r"insufficient_quota|credit_balance_exhausted|billing_not_active|\w*spend_limit_exceeded")
_SPEND_CAP = re.compile(r"spend(ing)? (limit|cap)|api usage limits?|credit balance is too low", re.IGNORECASE)
_FILTERED = {"content_filter", "content_policy_violation", "invalid_prompt", "ResponsibleAIPolicyViolation"}
_TOO_LONG = {"context_length_exceeded", "exceed_context_size_error"}
_INNER_CODE = re.compile(r"""["'](?:code|type)\\*["']: ?\\*["'](\w+)""")
"""A gateway passes the provider's error on inside its own, as an object or written out in its message."""
_TOO_LONG_WORDS = re.compile(
    r"prompt is too long|maximum (context|prompt|model) length|context (size|window|length)"
    r"|input token count.*exceeds|input is too long",
    re.IGNORECASE,
)
_FILTERED_WORDS = re.compile(r"requires moderation|content violates usage guidelines", re.IGNORECASE)
_CUT_OFF_WORDS = re.compile(r"max_tokens or model output limit was reached", re.IGNORECASE)
_ROOM_FOR_REPLY = re.compile(r"tokens'? is too large: (\d+)|(\d+) (?:in the (?:completion|output)|output tokens)")
_ROOM_FOR_PROMPT = re.compile(r"(\d+) (?:input tokens|in the messages|of text input)")
_CAP_TOO_LARGE = re.compile(r"max_(?:completion_)?tokens'? is too large")
_SETTING = re.compile(r"(?!messages|input|prompt)\w.*")
BUSY = (429, 503, 529)
_RETRY_CODES = {"rate_limit_exceeded": 429, "rate_limit_error": 429, "overloaded_error": 529}
_STOP_CODES = {"invalid_api_key": 401, "authentication_error": 401, "permission_error": 403, "model_not_found": 404}
_EXCEPTION_FAILURES: dict[str, Failure] = {
    "LengthFinishReasonError": "cut_off",
    "ContentFilterFinishReasonError": "filtered",
    "ModelRefusalError": "refused",
    "OpenAIRefusalError": "refused",
}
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


class Rejected(Stop):
    """Another attempt would fail too, but the cause may lie in this case alone."""


class OnlyThoughts(Rejected):
    """A reply that ended normally with no text. Now and then that is the model's doing; always, the server's."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(
            "answered with thoughts (reasoning_content) and no content",
            "Correct the server's reasoning parser, or turn thinking off",
        )
        self.reply = reply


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
    inner = set(_INNER_CODE.findall(json.dumps(error, default=str)))
    if (codes | inner) & _FILTERED or (status == 403 and _was_moderated(error, message)):
        return NonDecision("filtered")
    if status in (400, 422) and _CUT_OFF_WORDS.search(message):
        return NonDecision("cut_off")
    if _blames_the_cap(message):
        return Stop(cause, "Lower max_tokens, which leaves the prompt no room in the model's context", status=status)
    if (codes | inner) & _TOO_LONG:
        return NonDecision("too_long")
    if status < 300 or status in (408, 409, 429) or status >= 500:
        return Retry(cause, status=status, wait=wait)
    if status in (400, 413, 422) and _TOO_LONG_WORDS.search(message):
        return NonDecision("too_long")
    if status < 400:
        return Stop(cause, "Redirects are not followed, lest the key go elsewhere. Correct base_url", status=status)
    names_a_setting = _SETTING.fullmatch(str(error.get("param") or "")) or "extra_forbidden" in message
    is_general = status in (401, 404, 405, 407) or names_a_setting or codes & _STOP_CODES.keys()
    kind = Stop if is_general else Rejected
    return kind(cause, _FIXES.get(status, "Correct or remove the setting that it names"), status=status)


def _blames_the_cap(message: str) -> bool:
    """Some servers count `max_tokens` against the context. Where it is the larger part, the prompt is not too long."""
    cap, prompt = _ROOM_FOR_REPLY.search(message), _ROOM_FOR_PROMPT.search(message)
    if cap and prompt:
        return float(cap[1] or cap[2]) >= float(prompt[1])
    return bool(_CAP_TOO_LARGE.search(message))


def classify_exception(error: Exception) -> Retry | Stop | NonDecision:
    """For errors from a LangChain model or a user's function, which may wrap any client library."""
    kinds = [kind.__name__ for kind in type(error).__mro__]
    if failure := next(filter(None, map(_EXCEPTION_FAILURES.get, kinds)), None):
        return NonDecision(failure)
    if "ContextOverflow" in " ".join(kinds) and not _blames_the_cap(str(error)):
        return NonDecision("too_long")
    for link in filter(None, (error, error.__cause__)):
        if outcome := _classify_response(link):
            return outcome
    cause = f"raised {type(error).__name__} ({error})"
    is_passing = re.search("Timeout|Connect|RateLimit|TransportError|IncompleteStream", " ".join(kinds))
    if is_passing or getattr(error, "is_retryable", False) is True:
        return Retry(cause, status=429 if "RateLimit" in " ".join(kinds) else None)
    return Rejected(cause, "Correct that code")


def _classify_response(error: BaseException) -> Retry | Stop | NonDecision | None:
    """By the HTTP status in an exception, wherever its library keeps one."""
    response = getattr(error, "response", None)
    statuses = [getattr(error, "status_code", None), getattr(response, "status_code", None)]
    headers = getattr(response, "headers", None) or {}
    if isinstance(response, dict) and isinstance(about := response.get("ResponseMetadata"), dict):  # botocore
        statuses.append(about.get("HTTPStatusCode"))
        headers = about.get("HTTPHeaders") or {}
    if isinstance(code := getattr(error, "code", None), int) and 400 <= code < 600:  # Google's clients, and urllib
        statuses.append(code)
    for status in statuses:
        if isinstance(status, int):
            return classify(int(status), getattr(error, "body", None) or str(error), headers)
    return None


def _error_in(body: Any) -> Mapping[str, Any]:
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    return body if isinstance(body, dict) else {"message": body}


def _was_moderated(error: Mapping[str, Any], message: str) -> bool:
    metadata = error.get("metadata")
    return (isinstance(metadata, dict) and "flagged_input" in metadata) or bool(_FILTERED_WORDS.search(message))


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
