"""SAS, Stata, SPSS and R files give what the clean CSV does. R wrote those in data/datasets: see make.R there."""

import gzip
import random
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pyreadstat
import pytest

import counterprior
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.number_sheet import read_number_sheets
from counterprior.inputs.table import read_table
from counterprior.inputs.tabular import dataset, r_data
from counterprior.inputs.tabular.labels import stated_order, with_labels

DATA = Path(__file__).parent / "data" / "datasets"
CLEAN = DATA / "clean.csv"
FILES = ["haven.sav", "haven.zsav", "haven.dta", "haven.xpt", "haven.rds", "factors.rds", "one.rda"]
GRADES = ["Bedridden", "Walks with help", "Walks alone", "Runs"]
ONE_PRIOR = {"priors": ["normal(0, 2)"], "better": "higher"}


def medians(result):
    return [row["median"] for row in result.findings.rows("posterior")]


@pytest.mark.parametrize("name", FILES)
def test_each_format_holds_the_clean_table(name):
    assert read_table(DATA / name).to_csv() == CLEAN.read_text("utf-8")


def test_files_from_other_writers_hold_it_too(tmp_path):
    frame = pd.read_csv(CLEAN).replace("Café extract", "Cafee extract")
    wanted = read_table(frame).to_csv()
    frame.astype({"months": "float32", "arm": "category"}).to_stata(tmp_path / "a.DTA", write_index=False)
    pyreadstat.write_por(frame, tmp_path / "a.por")
    assert read_table(DATA / "foreign.dta").to_csv() == read_table(tmp_path / "a.DTA").to_csv() == wanted
    assert read_table(tmp_path / "a.por").to_csv().lower() == wanted.lower()


def test_a_transport_file_in_a_western_code_page(tmp_path):
    (path := tmp_path / "a.xpt").write_bytes(
        (DATA / "haven.xpt").read_bytes().replace("é extract".encode(), b"\xe9 extract ")
    )
    assert read_table(path).to_csv() == CLEAN.read_text("utf-8")


def test_sas_labels_come_from_the_catalogue(tmp_path, monkeypatch):
    frame, path = pd.DataFrame({"arm": [1.0, 2.0], "y": [0.5, 2.0]}), tmp_path / "adsl.sas7bdat"
    pyreadstat.write_sas7bdat(frame, path, variable_format={"arm": "TRT8.", "y": "BEST12."})
    assert 'labels of "arm" were not found' in read_table(path).notes[0]
    # No free program writes a catalogue.
    (tmp_path / "formats.sas7bcat").write_bytes(b"")
    catalogue = SimpleNamespace(value_labels={"TRT.": {1.0: "Placebo", 2.0: "Drug"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, catalogue))
    assert read_table(path).to_csv() == "arm,y\nPlacebo,0.5\nDrug,2\n"


def test_several_tables_are_asked_about(tmp_path):
    with pytest.raises(Ambiguous) as asked:
        read_table(DATA / "several.RData")
    assert list(asked.value.readings.values()) == ['--sheet "patients"', '--sheet "sites"']
    assert read_table(DATA / "several.RData", sheet="patients").to_csv() == CLEAN.read_text("utf-8")
    assert read_table(DATA / "several.RData", sheet="sites").to_csv().split()[1:3] == [
        "1,2020-03-01,TRUE",
        "2,2020-03-02,",
    ]
    first = (DATA / "haven.xpt").read_bytes()
    (path := tmp_path / "two.xpt").write_bytes(first + first[240:].replace(b"ADSL", b"ADAE"))
    with pytest.raises(Ambiguous, match=r"ADSL.*ADAE"):
        read_table(path)
    assert len(read_table(path, sheet="ADSL")) == len(read_table(path, sheet="adae")) == 60


def test_simulations_come_from_a_matrix():
    (sheet,) = read_number_sheets(DATA / "matrix.rds")
    assert [(each.header, each.values[0]) for each in sheet.columns] == [("cost_a", 1.5), ("cost_b", 30)]


def test_survival_follows_the_labels_and_surv_columns(tmp_path):
    def run(name, **keywords):
        return counterprior.survival(
            DATA / name, likelihoods=["exponential()"], priors=["normal(0, 2)"], **keywords
        )

    wanted = medians(run("clean.csv"))
    result = run("haven.sav")
    assert medians(result) == medians(run("haven.dta", event=[1])) == wanted
    assert medians(run("surv.rds"))[0] == wanted[0] > 0  # time gained
    result.save(tmp_path / "report.json")
    assert "PT-00" not in (tmp_path / "report.json").read_text("utf-8")


def test_an_ordered_outcome_keeps_its_order():
    wanted = medians(counterprior.regression(CLEAN, "grade ~ arm", levels={"grade": GRADES}, **ONE_PRIOR))
    frame = pd.read_csv(CLEAN).astype({"grade": pd.CategoricalDtype(GRADES, ordered=True)})
    for source in DATA / "haven.dta", DATA / "factors.rds", frame:
        assert medians(counterprior.regression(source, "grade ~ arm", **ONE_PRIOR)) == wanted


def test_labelled_categories_are_their_codes_where_numbers_are_asked_for():
    frame = pd.read_csv(CLEAN).assign(grade=lambda each: each.grade.map(GRADES.index) + 1)
    for formula, likelihoods in ("I(grade >= 3) ~ arm", None), ("grade ~ arm", ["normal()"]):
        found, wanted = (
            medians(counterprior.regression(source, formula, likelihoods=likelihoods, **ONE_PRIOR))
            for source in (DATA / "haven.sav", frame)
        )
        assert found == wanted
    keys = {"columns": {"y": "grade"}, "ignore": ["months", "status"], **ONE_PRIOR}
    with pytest.raises(Ambiguous, match='outcome="continuous"'):
        counterprior.arms(DATA / "haven.sav", **keys)
    found, wanted = (
        counterprior.arms(each, outcome="continuous", **keys) for each in (DATA / "haven.sav", frame)
    )
    assert medians(found) == medians(wanted)


@pytest.mark.parametrize(
    ("cells", "labels", "wanted"),
    [
        ([0, 3, 10], {0: "None", 10: "Worst"}, [0, 3, 10]),
        ([1, 1, 2, 4, 5], {1: "Disagree", 3: "Neutral", 5: "Agree"}, [1, 1, 2, 4, 5]),
        ([61, 999, 70], {999: "Not recorded"}, [61, "", 70]),
        ([0, 1, 1, 9], {0: "Dead", 1: "Alive"}, ["Dead", "Alive", "Alive", "9"]),
        ([0, 1], {0: "Dead"}, ["Dead", "1"]),
        ([0, 1], {1: "Yes"}, [0, 1]),
        ([1, 2, 9], {1: "Yes", 2: "No", 9: "Unknown"}, ["Yes", "No", "Unknown"]),
        ([1, 2], {1: "5", 2: "40"}, ["5", "40"]),
    ],
)
def test_labels_name_categories_and_not_the_points_of_a_scale(cells, labels, wanted):
    assert (
        with_labels(list(map(float, cells)), {float(code): text for code, text in labels.items()})[0]
        == wanted
    )


@pytest.mark.parametrize("words", [["Mild", "None", "Severe"], ["Well", "Ill", "Not assessed"]])
def test_alphabetical_codes_and_unknowns_give_no_order(words):
    codes = [1.0, 2.0, 3.0]
    assert stated_order(with_labels(codes, dict(zip(codes, words, strict=True)))[0], words) is None


def test_too_many_rows_are_refused_from_the_header(tmp_path, monkeypatch):
    data = bytearray((DATA / "haven.sav").read_bytes())
    data[80:84] = (3_000_000).to_bytes(4, "little")
    (path := tmp_path / "long.sav").write_bytes(data)
    with pytest.raises(InputError, match="3,000,000 rows"):
        read_table(path)
    monkeypatch.setattr(r_data, "TABLE_ROWS", 59)
    monkeypatch.setattr(r_data, "parse_data", None)
    with pytest.raises(InputError, match="60 rows"):
        read_table(DATA / "haven.rds")


def test_damage_that_crashes_the_library_is_bad_input(tmp_path):
    data = bytearray((DATA / "haven.sav").read_bytes())
    data[1220], data[1704], data[534] = 81, 129, 4
    (path := tmp_path / "a.sav").write_bytes(data)
    with pytest.raises(InputError, match="Save it again"):
        read_table(path)


@pytest.mark.parametrize("name", FILES[2:])
def test_limits_hold(name, monkeypatch):
    monkeypatch.setattr(dataset, "TABLE_ROWS", 59)
    with pytest.raises(InputError, match="60 rows, but the limit is 59"):
        read_table(DATA / name)


def test_packed_files_are_limited_once_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(r_data, "TABLE_BYTES", 1000)
    (path := tmp_path / "a.rds").write_bytes(gzip.compress(b"X\n" + bytes(5000)))
    with pytest.raises(InputError, match="unpacked"):
        read_table(path)
    path.write_bytes(gzip.compress(gzip.compress(b"X\n" + bytes(5000))))
    with pytest.raises(InputError, match="not a data file"):
        read_table(path)


@pytest.mark.parametrize("name", FILES[2:])
def test_damage_is_bad_input(name, tmp_path):
    data, path = (DATA / name).read_bytes(), tmp_path / name
    for damaged in b"", data[:300], data[:-333], CLEAN.read_bytes(), random.Random(0).randbytes(900):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=name):
            read_table(path)
