"""What a Prefect server has on record. `environment` holds the variables that point a stage at it."""

import httpx

from tests.support.workspaces import wait_for


class PatientClient(httpx.Client):
    """The server answers 503 while its database is locked. Prefect's own client then asks again too."""

    def send(self, request, **options):
        def answered():
            response = httpx.Client.send(self, request, **options)
            return response if response.status_code != 503 else None

        return wait_for(answered, pause=0.2)


def prefect_client(environment):
    user, _, password = environment.get("PREFECT_API_AUTH_STRING", "").partition(":")
    return PatientClient(base_url=environment["PREFECT_API_URL"], auth=(user, password), trust_env=False, timeout=60)


def prefect(environment, kind):
    with prefect_client(environment) as client:
        return client.post(f"/{kind}/filter", json={}).raise_for_status().json()
