"""The environment in which a stage's flow runs."""

import os

_SHARED = "FAIRPANEL_SERVER_STARTING"


def stage_environment(*, wait: bool = True) -> dict[str, str]:
    """Variables that turn telemetry off and point Prefect at the user's server, or else at the workspace's.

    Without `wait` the workspace's server may still be starting; a stage that inherits the variables waits for it.
    """
    from fairpanel.workspace import server

    variables = dict(server.NO_TELEMETRY)
    if _SHARED not in os.environ and server.own_api_url():
        return variables
    variables |= server.server_environment(server.lease_server()) | {_SHARED: "1"}
    if wait:
        server.wait_for_server()
    return variables
