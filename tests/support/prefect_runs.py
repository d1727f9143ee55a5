"""What a Prefect server has on record."""

import json
import urllib.request


def prefect(api, kind):
    request = urllib.request.Request(f"{api}/{kind}/filter", b"{}", {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.load(response)
