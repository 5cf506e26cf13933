import json
import os
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest


class App:
    """A `counterprior app` that a test started, with its own temporary and working folders."""

    def __init__(self, process, temporary, working):
        self.process, self.temporary, self.working = process, temporary, working
        self.address = next(line.strip() for line in process.stdout if "http://" in line)
        self.parts = urlsplit(self.address)

    def connect(self):
        return closing(HTTPConnection(self.parts.netloc, timeout=120))

    def ask(self, path, body=None, headers=None):
        """The status, headers and body. A path that starts with a slash is sent without the token."""
        with self.connect() as connection:
            target = path if path.startswith("/") else self.parts.path + path
            connection.request("GET" if body is None else "POST", target, body, headers or {})
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def upload(self, name, content, sort="table"):
        return json.loads(self.ask(f"upload/{sort}?{urlencode({'name': name})}", content)[2])

    def job(self, task, **given):
        """The last event of each sort."""
        lines = self.ask(f"job/{task}", json.dumps(given))[2].splitlines()
        return {name: value for line in lines if line for name, value in json.loads(line).items()}

    def download(self, result, ending):
        return self.ask("written/" + self.job("write", result=result["key"], ending=ending)["written"])


@pytest.fixture(scope="session")
def start_app(tmp_path_factory):
    @contextmanager
    def start():
        temporary, working = tmp_path_factory.mktemp("temporary"), tmp_path_factory.mktemp("working")
        with subprocess.Popen(
            [sys.executable, "-m", "counterprior", "app", "--no-browser"],
            stdout=subprocess.PIPE,
            text=True,
            cwd=working,
            env=os.environ | {"TMPDIR": str(temporary)},
        ) as process:
            try:
                yield App(process, temporary, working)
            finally:
                process.terminate()

    return start


@pytest.fixture(scope="session")
def app(start_app):
    with start_app() as running:
        yield running
