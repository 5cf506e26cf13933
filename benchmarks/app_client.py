"""Start `counterprior app`, and time jobs through it as its page would send them.

with running_app() as app:
    seconds, result = app.timed("run", "trial", {"result": "HR 0.87 (95% CI 0.75-1.01)"})
    seconds, curves = app.timed("read", "trial", {"result": "…"}, priors=[{"formula": "sceptical(0.8)"}])
    seconds, result = app.timed("run", "meta", {"better": "lower"}, files={"data": Path("studies.csv")})
"""

import json
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

AWAITED = {"run": "result", "read": "priors"}


class Client:
    def __init__(self, address):
        self.address = urlsplit(address)

    @contextmanager
    def post(self, path, body):
        with closing(HTTPConnection(self.address.netloc)) as connection:
            connection.request("POST", self.address.path + path, body)
            yield connection.getresponse()

    def timed(self, task, kind, values, priors=(), files=None):
        """The wall seconds to a run's first numbers, or to a reading's curves, with any upload; and what came."""
        start, values, keys, found = time.perf_counter(), dict(values), [], None
        for field, path in (files or {}).items():
            with self.post(
                f"upload/table?{urlencode({'name': path.name})}", Path(path).read_bytes()
            ) as response:
                added = json.load(response)
            values[field] = added["name"]
            keys.append(added["key"])
        job = {"form": {"kind": kind, "values": values, "priors": list(priors)}, "files": keys}
        with self.post(f"job/{task}", json.dumps(job)) as response:
            # Read to the end, since hanging up would cancel the figure.
            for event in map(json.loads, filter(bytes.strip, response)):
                if "problem" in event:
                    raise RuntimeError(event["problem"])
                if AWAITED[task] in event:
                    found = time.perf_counter() - start, event[AWAITED[task]]
        return found

    def report_seconds(self, result):
        start = time.perf_counter()
        with self.post("job/write", json.dumps({"result": result["key"], "ending": "html"})) as response:
            if b'"written"' not in (events := response.read()):
                raise RuntimeError(events)
        return time.perf_counter() - start


@contextmanager
def running_app():
    command = [sys.executable, "-m", "counterprior", "app", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield Client(next(line.strip() for line in process.stdout if "http://" in line))
        finally:
            process.terminate()
