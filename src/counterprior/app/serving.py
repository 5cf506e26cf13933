"""Start the app, and clear up after it."""

import mimetypes
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

from werkzeug.serving import WSGIRequestHandler, make_server

from counterprior import registry
from counterprior.app.form import fields_of
from counterprior.app.guards import ADDRESS, guarded
from counterprior.app.routes import create_app
from counterprior.app.uploads import Uploads
from counterprior.app.workers import Worker
from counterprior.errors import InputError


class _Handler(WSGIRequestHandler):
    disable_nagle_algorithm = True  # each event is a small write that should not wait for the next

    def log(self, *_: Any) -> None:
        """Requests are not logged, since their paths hold the token."""


@contextmanager
def serving(port: int = 0) -> Iterator[str]:
    """Give the app's address once it is ready for work. Port 0 is any free one."""
    # Windows takes types from its registry, where these are often wrong, and a browser would refuse the files.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(socket.create_server((ADDRESS, port)))
        except (OSError, OverflowError):
            raise InputError(f"port {port} cannot be used. Leave out --port to take a free one.") from None
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        folder = TemporaryDirectory(prefix="counterprior-", ignore_cleanup_errors=True)
        uploads = Uploads(Path(stack.enter_context(folder)).resolve())
        workers = [stack.enter_context(closing(Worker())) for _ in range(2)]
        application = guarded(create_app(uploads, *workers), token)
        server = make_server(ADDRESS, port, application, True, request_handler=_Handler, fd=listener.fileno())
        for kind in registry.FORMS:
            fields_of(kind)
        for worker in workers:
            list(worker.do({"task": "wait", "folder": uploads.root, "names": [], "given": {}}))
        Thread(target=server.serve_forever, kwargs={"poll_interval": 0.1}, daemon=True).start()
        stack.callback(server.shutdown)
        yield f"http://{ADDRESS}:{port}/{token}/"
