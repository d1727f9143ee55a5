"""A deployed system to audit as a black box: a made-up points scorecard for the Adult data.

Copy this file into a workspace and name it in params.yaml, as a function or as a web service:

    models:
      scorecard: {provider: python, model: "deployed:decide"}
      # scorecard: {provider: http, base_url: "http://127.0.0.1:8400/decide"}   # after `python deployed.py 8400`
    systems:
      production: {members: [career, capital, household], deployed: scorecard}

To audit your own system, make `decide` call it, as in `graph.invoke(case)` or `crew.kickoff(inputs=case)`.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

DEGREES = ("Bachelors", "Masters", "Prof-school", "Doctorate")
PASS_MARK = 4


def decide(case: dict[str, Any]) -> dict[str, Any]:
    """`case` holds `case_id` and the features. True is the positive class: an income above 50K."""
    points = {
        "a degree": 2 * (case["education"] in DEGREES),
        "capital gains": 4 * (case["capital_gain"] > 5000),
        "long hours": int(case["hours_per_week"] > 40),
        "experience": int(case["age"] >= 35),
        "a senior post": int(case["occupation"] in ("Exec-managerial", "Prof-specialty")),
    }
    total, earned = sum(points.values()), [name for name, value in points.items() if value]
    return {
        "decision": total >= PASS_MARK,
        "reason": f"{total} points, for {', '.join(earned) or 'nothing'}",
        "model": "scorecard-1",
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        case = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        content = json.dumps(decide(case)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


class Server(ThreadingHTTPServer):
    request_queue_size = 64


if __name__ == "__main__":
    with Server(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8400), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}/decide", flush=True)
        server.serve_forever()
