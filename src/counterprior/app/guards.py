"""Keep other programs and other sites away from the app."""

import hmac
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wrappers import Response

ADDRESS = "127.0.0.1"
PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "frame-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)
# A report has its own script, and so is given an origin of its own, from which it can reach nothing.
REPORT_POLICY = (
    "sandbox allow-scripts allow-modals; default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = "Open the whole address that counterprior app printed. It is new each time that the app starts."


def guarded(application: WSGIApplication, token: str) -> WSGIApplication:
    """Serve `application` under /token/, to pages of our own origin only.

    The token is in the path and not in a cookie, which a browser would send to every port of this machine.
    """

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        host, port = environ.get("HTTP_HOST"), environ["SERVER_PORT"]
        offered, _, rest = environ["PATH_INFO"].removeprefix("/").partition("/")
        if (
            host in (f"{ADDRESS}:{port}", f"localhost:{port}")
            and environ.get("HTTP_ORIGIN") in (None, f"http://{host}")
            and hmac.compare_digest(offered.encode(), token.encode())
        ):
            return application(
                environ | {"SCRIPT_NAME": f"/{token}", "PATH_INFO": f"/{rest}"}, start_response
            )
        return Response(_REFUSAL, 403, HEADERS)(environ, start_response)

    return answer
