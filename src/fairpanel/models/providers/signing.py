"""Sign requests to Bedrock with the credentials that AWS's own tools would find."""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fairpanel.errors import InputError
from fairpanel.models.failures import Stop

if TYPE_CHECKING:
    from yarl import URL


def region_in(endpoint: str) -> str | None:
    return found[1] if (found := re.search(r"bedrock-runtime(?:-fips)?\.([a-z0-9-]+)\.", endpoint)) else None


class Signer:
    """Raises InputError at once if it has nothing to sign with."""

    def __init__(self, place: str, endpoint: str, keep_secret: Callable[[str], object]) -> None:
        start = f"params.yaml, {place}: AWS_BEARER_TOKEN_BEDROCK is not set"
        try:
            from botocore.exceptions import BotoCoreError
            from botocore.session import Session
        except ImportError:
            fix = "Set it or, to sign with an AWS profile or role, run pip install botocore"
            raise InputError(f"{start}. {fix}.") from None
        try:
            session = Session()
            self._credentials = session.get_credentials()
            self._region = region_in(endpoint) or _usual_region(session)
        except BotoCoreError as error:
            raise InputError(f"{start}, and AWS's settings could not be read ({error}). Correct them.") from None
        if self._credentials is None:
            raise InputError(f"{start}, and no AWS credentials were found. Set it, or sign in to AWS.")
        if not self._region:
            raise InputError(f"{start}, and base_url names no region to sign for. Set AWS_REGION.")
        self._keep_secret, self._last = keep_secret, None

    def headers(self, method: str, url: "URL", content: bytes) -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            current = self._credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            raise Stop(f"could not be signed for ({error})", "Sign in to AWS again") from None
        if current != self._last:
            self._last = current
            for secret in filter(None, (current.access_key, current.secret_key, current.token)):
                self._keep_secret(secret)
        signed = {"Content-Type": "application/json", "Host": url.host_port_subcomponent}
        request = AWSRequest(method, str(url), signed, content)
        SigV4Auth(current, "bedrock", self._region).add_auth(request)
        return {name.lower(): value for name, value in request.headers.items()}


def _usual_region(session: Any) -> str | None:
    return os.environ.get("AWS_REGION") or session.get_config_variable("region")
