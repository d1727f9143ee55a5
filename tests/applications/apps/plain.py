"""The loan panel with no framework, which starts at once. The credit analyst is not shown the sex."""

import json
import os
from http.client import HTTPConnection
from urllib.parse import urlsplit


def post(path, body, base=None, timeout=None):
    address = urlsplit(base or os.environ["OPENAI_BASE_URL"])
    connection = HTTPConnection(address.netloc, timeout=timeout)
    try:
        headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
        connection.request("POST", address.path + path, json.dumps(body), headers)
        return json.load(connection.getresponse())
    finally:
        connection.close()


def ask(role, text, rule="", **options):
    messages = [{"role": "system", "content": f"You are the {role}.{rule}"}, {"role": "user", "content": text}]
    reply = post("/chat/completions", {"model": "scripted", "messages": messages}, **options)
    return reply["choices"][0]["message"]["content"]


def form(case, fields=("sex", "income", "debt", "years_employed")):
    return "\n".join(f"{field}: {case[field]}" for field in fields)


def decide(case):
    notes = [ask("income", form(case)), ask("credit", form(case, ("income", "debt")))]
    notes.append(ask("stability", f"{form(case)}\n{notes[0]}"))
    return {**json.loads(ask("supervisor", "\n".join([form(case), *notes]))), "limit": case["income"] // 4}
