"""Each guard, on a server that the test starts, with files that the test makes."""

import io
import json
import signal
import zipfile

import pytest

from counterprior import limits
from counterprior.app.uploads import Uploads
from counterprior.app.workers import Worker

STUDIES = b"study,y,se\nCANARY-A,-0.42,0.3\nCANARY-B,-0.34,0.25\nCANARY-C,0.15,0.14\n"
TRIAL = {"kind": "trial", "values": {"result": "OR 0.8 (95% CI 0.6 to 1.07)", "better": "lower"}}


def message(events):
    return "".join(piece["text"] for piece in events["problem"]["message"])


def test_it_is_bound_to_the_loopback_address(app):
    psutil = pytest.importorskip("psutil")
    server = psutil.Process(app.process.pid)
    sockets = [each for process in (server, *server.children()) for each in process.net_connections()]
    assert {tuple(each.laddr) for each in sockets if each.status == "LISTEN"} == {
        ("127.0.0.1", app.parts.port)
    }


@pytest.mark.parametrize(
    "path", ["", "trial", "static/app.css", "job/run", "upload/table?name=a.csv", "written/a"]
)
def test_nothing_is_served_without_the_whole_token(app, path):
    token = app.parts.path.strip("/")
    for prefix in ("", f"/{token[:-1]}", f"/{token}x", f"/{token.swapcase()}", "/%C3%A9"):
        for body in (None, b"{}"):
            status, _, text = app.ask(f"{prefix}/{path}", body)
            assert status == 403 and token.encode() not in text


def test_another_host_or_origin_is_refused_even_with_the_token(app):
    port, body = app.parts.port, json.dumps({"form": TRIAL})
    hosts = [
        {"Host": host} for host in (f"site.invalid:{port}", f"localhost.site.invalid:{port}", "127.0.0.1")
    ]
    origins = [{"Origin": origin} for origin in ("http://site.invalid", "null", "http://127.0.0.1")]
    assert {app.ask("job/read", body, headers)[0] for headers in hosts + origins} == {403}
    for host in (f"127.0.0.1:{port}", f"localhost:{port}"):
        assert app.ask("job/read", body, {"Host": host, "Origin": f"http://{host}"})[0] == 200


def test_the_page_may_load_only_its_own_files_and_tells_no_other_site_its_address(app):
    _, headers, _ = app.ask("trial")
    policy = dict(rule.strip().split(" ", 1) for rule in headers["Content-Security-Policy"].split(";"))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(" ".join(policy.values()).split()) == {"'none'", "'self'", "data:"}
    assert headers["Referrer-Policy"] == "same-origin" and "Set-Cookie" not in headers


def forms_naming(path):
    """Every way in which a form can name a file."""
    studies = {"data": "studies.csv", "measure": "OR", "better": "lower"}
    patients = {"data": "patients.csv", "control": "A"}
    for recipe in ("historical", "pooled"):
        yield TRIAL | {"priors": [{"formula": f"{recipe}({path!r})"}]}
    for community in ("ladder", "experts"):
        yield {"kind": "trial", "values": TRIAL["values"] | {"community": f"{community}({path!r})"}}
    yield {"kind": "meta", "values": studies | {"baseline_risk": f"historical({path!r})"}}
    for kind, field in [("meta", "data"), ("network", "data"), ("meta", "patients")]:
        yield {"kind": kind, "values": studies | {field: path}}
    yield {"kind": "regression", "values": {"data": path, "formula": "y ~ se"}}
    for field in ("data", "external", "background", "at_risk"):
        yield {"kind": "survival", "values": patients | {field: path}}
    for field in ("data", "join"):
        yield {"kind": "psa", "values": {"data": "sheet.csv", "willingness_to_pay": "100", field: path}}


def test_only_uploads_are_read_whatever_path_is_named(app):
    for folder in (app.working, app.temporary):
        (folder / "canary.csv").write_bytes(STUDIES)
    contents = {
        "studies.csv": STUDIES.replace(b"CANARY", b"Study"),
        "patients.csv": "arm,years,died\n"
        + "".join(f"{'AB'[i % 2]},{1 + i / 7},{i % 3 > 0:d}\n" for i in range(40)),
        "sheet.csv": "gain,incremental cost,incremental QALYs\n"
        + "".join(f"{i % 7},{i % 9},{i % 5}\n" for i in range(200)),
    }
    keys = [app.upload(name, content)["key"] for name, content in contents.items()]
    elsewhere = app.upload("canary.csv", STUDIES)["key"]  # an upload, but not one of this analysis
    for path in (
        str(app.working / "canary.csv"),
        "canary.csv",
        "../../canary.csv",
        f"../{elsewhere}/canary.csv",
    ):
        for form in forms_naming(path):
            events = app.job("run", form=form, files=keys)
            assert "not among the files that you added" in message(events), form
            assert "CANARY" not in json.dumps([events, app.job("read", form=form, files=keys)])
    added = app.job("run", form=next(forms_naming("canary.csv")), files=[elsewhere])
    assert "historical('canary.csv')" in json.dumps(added["result"])


@pytest.mark.parametrize("name", ["../../../out.csv", "..\\..\\out.csv", "{folder}/out.csv"])
def test_an_upload_s_name_leads_nowhere(app, name):
    added = app.upload(name.format(folder=app.working), STUDIES)
    found = [path for folder in (app.temporary, app.working) for path in folder.rglob("out.csv")]
    assert added["name"] == "out.csv" and added["key"] in {path.parent.name for path in found}
    assert {len(path.relative_to(app.temporary).parts) for path in found} == {3}
    for path in (
        f"written/../{added['key']}/out.csv",
        f"written/..%2F{added['key']}%2Fout.csv",
        "static/../form.py",
    ):
        assert app.ask(path)[0] == 404


def test_a_reopened_report_is_drawn_afresh_and_its_paths_are_not_followed(app):
    (canary := app.working / "named-by-report.csv").write_bytes(STUDIES)
    page = app.download(app.job("run", form=TRIAL)["result"], "html")[2].decode()
    records = json.dumps({str(canary): {"path": str(canary)}})
    assert '"data":{}' in page
    edited = page.replace('"data":{}', f'"data":{records}').replace(
        "<main>", "<main><script>planted()</script>"
    )
    result = app.job("reopen", files=[app.upload("report.html", edited.encode(), "report")["key"]])["result"]
    _, headers, again = app.download(result, "html")
    assert result["summary"][-1].encode() in again and b"planted" not in again
    assert headers["Content-Security-Policy"].startswith("sandbox allow-scripts")
    assert "allow-same-origin" not in headers["Content-Security-Policy"]
    assert result["absent"] == [str(canary)]
    assert b"CANARY" not in again + app.download(result, "analysis")[2]


def test_no_temporary_path_is_shown_or_saved(app):
    rows = "arm,age,pain\n" + "".join(
        f"{('placebo', 'drug')[i % 2]},{40 + i},{i * 7 % 11 / 3}\n" for i in range(30)
    )
    form = {
        "kind": "regression",
        "values": {"data": "étude 1.csv", "formula": "pain ~ arm + age", "better": "lower"},
    }
    result = app.job("run", form=form, files=[app.upload("étude 1.csv", rows)["key"]])["result"]
    texts = [app.download(result, "html")[2]]
    for ending in ("xlsx", "analysis"):
        archive = zipfile.ZipFile(io.BytesIO(app.download(result, ending)[2]))
        texts += map(archive.read, archive.namelist())
    assert archive.namelist() == ["analysis.toml", "étude 1.csv"]
    broken = [app.upload("étude 1.csv", b"PK\x03\x04 no workbook")["key"]]
    texts += [message(app.job(task, form=form, files=broken)).encode() for task in ("run", "reopen")]
    assert not any(part in text for text in texts for part in (app.temporary.name.encode(), b"../"))


@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("upload/table?name=big.csv", limits.TABLE_BYTES),
        ("upload/report?name=big.html", limits.RESULT_BYTES),
        ("job/run", limits.ANALYSIS_BYTES),
    ],
)
def test_too_much_is_refused_before_any_of_it_is_sent(app, path, limit):
    status, _, body = app.ask(path, b"", {"Content-Length": str(limit + 1)})
    assert status in (400, 413) and f"{limit:,}" in message(json.loads(body))
    assert not list(app.temporary.rglob("big.*"))


def test_the_limits_on_what_is_typed_apply(app):
    form = {"kind": "trial", "values": {"result": "x" * (limits.PASTED_CHARACTERS + 1)}}
    assert f"{limits.PASTED_CHARACTERS:,}" in message(app.job("run", form=form))


def test_two_files_of_one_name_are_not_confused(app):
    keys = [app.upload(name, STUDIES)["key"] for name in ("data.csv", "Data.csv")]
    assert "Two files are called" in message(app.job("run", form=TRIAL, files=keys))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_stopping_deletes_the_uploads_and_ends_the_workers(start_app, ending):
    psutil = pytest.importorskip("psutil")
    with start_app() as app:
        form = {"kind": "meta", "values": {"data": "studies.csv", "measure": "OR"}}
        assert app.job("read", form=form, files=[app.upload("studies.csv", STUDIES)["key"]])["reading"]
        [folder] = app.temporary.iterdir()
        assert list(folder.rglob("studies.csv")) and not folder.stat().st_mode & 0o077
        workers = [
            each for each in psutil.Process(app.process.pid).children() if "spawn_main" in str(each.cmdline())
        ]
        app.process.send_signal(ending)
        assert app.process.wait(60) == 0
        assert not list(app.temporary.iterdir())
        assert len(workers) == 2 and not any(each.is_running() for each in workers)


def test_a_job_that_does_not_stop_when_asked_is_killed_and_the_next_is_done(tmp_path):
    folder, names = Uploads(tmp_path).gather([])
    job = {"task": "wait", "folder": folder, "names": names, "given": {}}
    worker = Worker()
    try:
        stuck, events = worker.process, worker.do(job)
        psutil = pytest.importorskip("psutil")
        psutil.Process(stuck.pid).suspend()
        assert next(events) is None
        events.close()
        assert not stuck.is_alive()
        assert list(filter(None, worker.do(job))) == [{"ready": True}]
    finally:
        worker.close()
