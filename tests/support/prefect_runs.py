"""What a Prefect server has on record. `environment` holds the variables that point a stage at it."""

import httpx


def prefect_client(environment):
    user, _, password = environment.get("PREFECT_API_AUTH_STRING", "").partition(":")
    return httpx.Client(base_url=environment["PREFECT_API_URL"], auth=(user, password), trust_env=False, timeout=60)


def prefect(environment, kind):
    with prefect_client(environment) as client:
        return client.post(f"/{kind}/filter", json={}).raise_for_status().json()
