"""The pages, the uploads, and the jobs, whose events come back as one line of JSON each."""

import json
import secrets
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Literal

from flask import Flask, Response, abort, render_template, request, send_from_directory
from pydantic import BaseModel, ValidationError

from counterprior import limits, registry
from counterprior.app import guards
from counterprior.app.advice import explain
from counterprior.app.examples import example_for
from counterprior.app.form import Field, Filled, fields_of
from counterprior.app.uploads import Uploads
from counterprior.app.workers import Worker
from counterprior.errors import InputError, located
from counterprior.version import __version__

_LIMITS = {"table": limits.TABLE_BYTES, "report": limits.RESULT_BYTES}


class _Job(BaseModel):
    files: list[str] = []  # the keys of uploads


class _OfForm(_Job):
    form: Filled


class _OfResult(_Job):
    result: str
    ending: Literal["html", "docx", "xlsx", "analysis"]


def create_app(uploads: Uploads, reader: Worker, runner: Worker) -> Flask:
    """`reader` follows the typing, so that it never waits for `runner` to finish an analysis."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = limits.ANALYSIS_BYTES
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(
        forms=registry.FORMS, kinds=registry.KINDS, limits=_LIMITS, version=__version__
    )
    (written := uploads.root / "written").mkdir()

    def events(worker: Worker, task: str, files: list[str], **given: Any) -> Response:
        folder, names = uploads.gather(files)
        if task == "reopen":
            given["name"] = names[0] if len(names) == 1 else abort(400)

        def lines() -> Iterator[str]:
            # The blank lines find out at once if the page has hung up, which is how it cancels.
            with closing(worker.do({"task": task, "folder": folder, "names": names, "given": given})) as job:
                for event in job:
                    yield f"{json.dumps(event) if event else ''}\n"

        return Response(lines(), mimetype="application/x-ndjson")

    @app.get("/")
    def home() -> str:
        return render_template("home.html")

    @app.get("/reopen")
    def reopening() -> str:
        return render_template("reopen.html")

    @app.get("/<kind>")
    def form(kind: str) -> str:
        fields = fields_of(_known(kind))
        sources = [field for field in fields.values() if field.argument.option.positional]
        main = [fields[name] for name in registry.FORMS[kind].main]
        folded: dict[str, list[Field]] = {}
        for field in fields.values():
            if field not in (*sources, *main):
                folded.setdefault(field.argument.option.group, []).append(field)
        return render_template(
            "form.html", kind=kind, fields=fields, sources=sources, main=main, folded=folded
        )

    @app.post("/example/<kind>")
    def example(kind: str) -> dict[str, Any]:
        form, paths = example_for(_known(kind))
        files = []
        for path in paths:
            with path.open("rb") as content:
                files.append(uploads.add(path.name, content))
        return {"form": form.model_dump(), "files": files}

    @app.post("/upload/<any(table, report):sort>")
    def upload(sort: str) -> dict[str, str]:
        name = request.args["name"]
        with located(name):
            limits.require_within(request.content_length or 0, _LIMITS[sort], "bytes")
        request.max_content_length = _LIMITS[sort]
        return uploads.add(name, request.stream)

    @app.post("/job/<any(read, run):task>")
    def analyse(task: str) -> Response:
        job = _OfForm.model_validate_json(request.get_data())
        _known(job.form.kind)
        return events(reader if task == "read" else runner, task, job.files, form=job.form)

    @app.post("/job/reopen")
    def reopen() -> Response:
        return events(runner, "reopen", _Job.model_validate_json(request.get_data()).files)

    @app.post("/job/write")
    def write() -> Response:
        job = _OfResult.model_validate_json(request.get_data())
        target = written / secrets.token_hex(8)
        return events(runner, "write", [], result=job.result, ending=job.ending, target=target)

    @app.get("/written/<name>")
    def fetch(name: str) -> Response:
        saved_as = request.args.get("as")
        response = send_from_directory(written, name, as_attachment=bool(saved_as), download_name=saved_as)
        response.headers["Content-Security-Policy"] = guards.REPORT_POLICY
        return response

    @app.errorhandler(InputError)
    def refuse(error: InputError) -> tuple[dict[str, Any], int]:
        return {"problem": explain(error, None)}, 400

    @app.errorhandler(ValidationError)
    def refuse_malformed(_: ValidationError) -> tuple[dict[str, Any], int]:
        return refuse(InputError("this request is not one that the page makes."))

    @app.errorhandler(413)
    def refuse_large(_: Exception) -> tuple[dict[str, Any], int]:
        limit = request.max_content_length
        return refuse(InputError(f"this is more than the limit of {limit:,} bytes."))[0], 413

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(guards.HEADERS)
        response.headers.setdefault("Content-Security-Policy", guards.PAGE_POLICY)
        return response

    return app


def _known(kind: str) -> str:
    return kind if kind in registry.FORMS else abort(404)
