"""Every way of saving a table gives the clean file's values, or names the cell. The data are illustrative."""

import hashlib
import math
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.table import read_table
from counterprior.inputs.text import read_text

COLUMNS = {
    "study": ["Müller 2001", "Müller 2001", "García, 2004", "García, 2004"],
    "treatment": ["None", "NA", "None", "NA"],
    "n": [1204, 98, 12000, 345],
    "mean": [-1.25, 0.5, 1234.5, 3],
    "sd": [2.125, 1.5, 0.25, 4],
}
ROWS = [list(COLUMNS), *map(list, zip(*COLUMNS.values(), strict=True))]


def written(separator=",", number=str, rows=ROWS):
    cells = [[cell if isinstance(cell, str) else number(cell) for cell in row] for row in rows]
    return "".join(separator.join(f'"{c}"' if separator in c else c for c in row) + "\n" for row in cells)


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


CLEAN = written()
HEADER, BODY = CLEAN.split("\n", 1)
TEXTS = {
    "clean": CLEAN,
    "tabs": written("\t"),
    "bars": written("|"),
    "spaces": written(" "),
    "semicolons": written(";"),
    "decimal commas": written(";", lambda value: str(value).replace(".", ",")),
    "decimal commas and thousands": written(";", german),
    "decimal commas in quotes": written(",", german),
    "thousands": written(",", "{:,}".format),
    "thin spaces": written(",", lambda value: f"{value:,}".replace(",", "\u202f")),
    "apostrophes": written(";", lambda value: f"{value:,}".replace(",", "’")),
    "unicode minus": CLEAN.replace("-", "−"),
    "padded decimals": written(",", "{:.3f}".format),
    "padded decimals with semicolons": written(";", "{:.3f}".format),
    "exponents": written(",", "{:E}".format),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "headers": " Trial ,TREATMENT,Sample Size, Mean (kg) ,std.dev\n" + BODY,
    "title": "Table 2. Study, treatment and outcome\nExported 2024-01-05; by hand\n\n" + CLEAN,
    "excel's separator line": "sep=;\n" + written(";"),
    "comments": "# extracted twice\n" + CLEAN.replace("\n", "\n# checked\n", 2),
    "units": f"{HEADER}\n,,patients,kg,kg\n{BODY}",
    "empty rows and columns": "".join(f",{line},,\n,,,,\n\n" for line in CLEAN.splitlines()),
    "repeated header": CLEAN.replace('\n"Garc', f'\n{HEADER}\n"Garc', 1),
    "notes": CLEAN + "\nSD, standard deviation\nSource: registry, 2020\n* imputed\n",
    "total": CLEAN + "Total,,13647,,\n",
    "label spellings": CLEAN.replace("None,12000", " none ,12000").replace(
        "Müller 2001,NA", "Mu\u0308ller\u00a02001,NA"
    ),
}


def save(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def save_workbook(folder, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def contents(table):
    readers = {"study": table.labels, "treatment": table.labels, "n": table.counts}
    return {name: list(readers.get(name, table.numbers)(name)) for name in table.names}


@pytest.mark.parametrize("way", TEXTS)
def test_each_way_of_writing_text_equals_the_clean_file(tmp_path, way):
    table = read_table(save(tmp_path, TEXTS[way]))
    assert contents(table) == COLUMNS
    assert contents(read_table(save(tmp_path, table.to_csv()))) == COLUMNS
    assert bool(table.notes) == (way in ("units", "notes", "total", "label spellings"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_each_encoding_equals_the_clean_file(tmp_path, encoding):
    assert contents(read_table(save(tmp_path, written("\t").encode(encoding)))) == COLUMNS
    analysis = 'title = "Étude"\r\nresult = "HR 0.87 (95% CI 0.75–1.01)"\r\n'
    assert read_text(save(tmp_path, analysis.encode(encoding)), 1000) == analysis


def test_workbooks_equal_the_clean_file(tmp_path):
    untidy = [["Table 2"], [], *([None, *row] for row in ROWS), [], [None, "Source: registry"]]
    assert contents(read_table(save_workbook(tmp_path, {"Read me": [["Trials"]], "Data": untidy}))) == COLUMNS
    as_text = [[cell if isinstance(cell, str) else german(cell) for cell in row] for row in ROWS]
    assert contents(read_table(save_workbook(tmp_path, {"Data": as_text}))) == COLUMNS
    # The clean file, saved by LibreOffice in Excel 97's format.
    assert contents(read_table(Path(__file__).with_name("clean.xls"))) == COLUMNS


def test_a_sheet_must_be_chosen_when_several_hold_tables(tmp_path):
    path = save_workbook(tmp_path, {"Pain": ROWS[:3], "Sleep": ROWS})
    assert contents(read_table(path, sheet="sleep")) == COLUMNS
    with pytest.raises(InputError, match=r'--sheet "Pain".*--sheet "Sleep"'):
        read_table(path)
    with pytest.raises(InputError, match='Did you mean "Sleep"'):
        read_table(path, sheet="Slep")


@pytest.mark.parametrize(
    ("cell", "shown"), [("#DIV/0!", "#DIV/0!"), ("=1/0", "a formula with no saved value")]
)
def test_a_broken_cell_is_not_a_missing_outcome(tmp_path, cell, shown):
    table = read_table(save_workbook(tmp_path, {"R&D": [["arm", "y"], ["A", 1], ["A", cell], ["B", 2]]}))
    with pytest.raises(InputError, match=f'sheet "R&D", row 3, column "y": "{shown}"'):
        table.numbers("y", allow_missing=True)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes().astype({"treatment": "category"}),
        pd.DataFrame(COLUMNS).set_index(["study", "treatment"]),
        pl.DataFrame(COLUMNS, strict=False),
        pl.DataFrame(COLUMNS, strict=False).lazy(),
        {name: np.array(values) for name, values in COLUMNS.items()},
        [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]],
    ],
    ids=["pandas", "nullable", "indexed", "polars", "lazy", "arrays", "records"],
)
def test_frames_equal_the_clean_file(frame):
    table = read_table(frame)
    assert contents(table) == COLUMNS
    assert table.digest == hashlib.sha256(CLEAN.encode()).hexdigest()


def test_patients_keep_their_missing_outcomes(tmp_path):
    table = read_table(save(tmp_path, "Group,Outcome\nA,1.5\nB,NA\nB,.\nA,2\nB,\n"))
    np.testing.assert_array_equal(
        table.numbers("y", allow_missing=True), [1.5, math.nan, math.nan, 2, math.nan]
    )
    assert table.labels("arm") == table.labels("treatment") == ["A", "B", "B", "A", "B"]
    with pytest.raises(InputError, match='row 3, column "Outcome": the number is missing'):
        table.numbers("y")
    frame = pd.DataFrame({"arm": [1.0, 2.0], "events": pd.array([True, None], dtype="boolean")})
    assert read_table(frame).labels("arm") == ["1", "2"]
    np.testing.assert_array_equal(read_table(frame).counts("events", allow_missing=True), [1, math.nan])


def test_yes_and_no_are_numbers_only_in_a_column_of_their_own(tmp_path):
    table = read_table(save(tmp_path, "arm,response\nA,Yes\nA,no\nB,\nB,Y\nB,N\n"))
    np.testing.assert_array_equal(table.numbers("y", allow_missing=True), [1, 0, math.nan, 1, 0])
    with pytest.raises(InputError, match='"no" is not a number'):
        read_table({"y": ["2.5", "no"]}).numbers("y")


def test_a_group_is_the_arm_only_when_no_treatment_is_named():
    assert read_table({"group": ["old"], "treatment": ["A"]}).labels("arm") == ["A"]


def test_only_case_spacing_and_punctuation_are_merged():
    merged = read_table({"arm": ["usual-care", "Usual care", "Usual care", "UsualCare."]})
    assert set(merged.labels("arm")) == {"Usual care"}
    assert len(merged.notes) == 1
    distinct = ["HER2+", "HER2-", "HER2", "1.1", "1.10", "1 1", "11", "A+B", "AB"]
    assert read_table({"arm": distinct}).labels("arm") == distinct


def test_labels_stay_text_in_csv_and_read_back(tmp_path):
    labels = ["=1+1", "@A1", "-dose", "<script>", "[bold]", "$x_{$", 'a "b", c', "001"]
    text = read_table({"arm": labels, "y": [-0.1] * len(labels)}).to_csv()
    assert text.splitlines()[1:4] == ["'=1+1,-0.1", "'@A1,-0.1", "'-dose,-0.1"]
    assert read_table(save(tmp_path, text)).labels("arm") == labels


def test_a_mapping_names_columns_and_settles_rivals(tmp_path):
    path = save(tmp_path, "Bras,responders,cases\nA,3,4\n")
    assert read_table(path, {"arm": "bras", "events": "cases"}).counts("events").tolist() == [4]
    with pytest.raises(InputError, match='both "responders" and "cases"'):
        read_table(path).counts("events")
    with pytest.raises(InputError, match='Did you mean "Bras"'):
        read_table(path, {"arm": "Brass"})


def test_a_lone_mark_in_counts_parts_thousands(tmp_path):
    assert read_table(save(tmp_path, "arm;n\nA;1.204\nB;98\n")).counts("n").tolist() == [1204, 98]
    assert read_table(save(tmp_path, "arm;n\nA;12,000\nB;98,000\n")).counts("n").tolist() == [12, 98]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("arm;y\nA;1.234\nB;12\n", r'row 2, column "y": "1.234" could be 1.234 or 1234'),
        ("arm\ty\nA\t1,234\nB\t12\n", "could be 1.234 or 1234"),
        ("arm,y\nA,0,5\nB,1\n", "row 2 has 3 cells, but the header has 2"),
        ('arm,y\nA,1\n"B,2\nB,3\n', "row 3 opens a quote"),
        ("arm,y\nA,12%\nB,1\n", "without %"),
        ("arm,y\nA,1\nB,12²\nB,1\n", "is not a number"),
        ("arm,y\nA,1_0\nB,1\n", "is not a number"),
        ("arm,y\nA,inf\nB,1\n", "is not a number"),
        ("arm,y\nA,1\nB,2\nMean,1.5\n", "looks like a summary"),
        ("arm,y,y\nA,1,2\n", 'two columns are headed "y"'),
        ("arm,weight\nA,1\n", 'no column "y". Its headers are "arm", "weight"'),
        ("arm y se\nA 1 2\nB 3\nC 1 2\n", "row 3 has 2 cells"),
        ("arm,y\n", "no rows of data"),
        ("", "no rows of data"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
        (b"PK\x03\x04 cut short", "cannot be opened"),
        ("y," * 2001 + "\n", "limit is 2,000"),
        ("y\n" * 2_000_001, "limit is 2,000,000"),
    ],
    ids=range(18),
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(tmp_path, content)).numbers("y")


def test_files_past_the_limits_are_refused_unread(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(200_000_001)
    with pytest.raises(InputError, match="limit is 200,000,000"):
        read_table(tmp_path / "huge.csv")
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "y", 1
    book.save(tmp_path / "corner.xlsx")
    with pytest.raises(InputError, match="cells, but the limit"):
        read_table(tmp_path / "corner.xlsx")
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2000))
    monkeypatch.setattr("counterprior.inputs.tabular.workbook.TABLE_BYTES", 1000)
    with pytest.raises(InputError, match="unpacked"):
        read_table(tmp_path / "packed.xlsx")


def test_a_mistyped_path_is_offered_its_neighbour(tmp_path):
    save(tmp_path, CLEAN, "trials.csv")
    with pytest.raises(InputError, match=r'Did you mean "trials\.csv"'):
        read_table(tmp_path / "trails.csv")


@pytest.mark.parametrize(
    ("last", "is_data"),
    [
        ("New drug,", True),
        ("usual CARE,", True),
        ("Dose 3", True),
        ("\nTable 2,", False),
        ("Two patients withdrew their consent,", False),
        ("Source: registry,", False),
    ],
)
def test_a_last_row_with_no_outcome_is_data_unless_it_reads_as_a_note(tmp_path, last, is_data):
    table = read_table(save(tmp_path, f"arm,y\nUsual care,1.5\nB,2\nB,3\n{last}\n"))
    assert np.isnan(table.numbers("y", allow_missing=True)).tolist() == [False] * 3 + [True] * is_data
    assert any("is not data" in note for note in table.notes) != is_data


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", ["Nuñez 2019", "Drug 50 µg"]),
        ("cp1252", ["Müller 2019", "£12 a day"]),
        ("cp1252", ["Côté 2019", "Drug – low dose"]),
        ("cp1252", ["Sørensen 2019", "O’Brien"]),
        ("cp1252", ["Ibáñez 2019", "Drug"]),
    ],
)
def test_a_few_accents_in_a_windows_file_stay_as_typed(tmp_path, encoding, labels):
    study, drug = labels
    text = (
        f"study,treatment,events,n\n{study},Placebo,20,100\n{study},{drug},12,100\nLee 2020,{drug},22,150\n"
    )
    table = read_table(save(tmp_path, text.encode(encoding)))
    assert [table.labels("study")[0], table.labels("treatment")[1]] == labels


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("study,events,n\n,%,\nA,12,100\nB,15,80\n", "counts or percentages"),
        ("study,mean,sd\n,kg,SEM\nA,12,1\nB,15,2\n", "standard deviations or standard errors"),
        ("study,events,n\nA,12,100\nB,15,80\n* C,3,50\n", "like a note, but has numbers"),
    ],
)
def test_a_row_that_may_change_the_data_is_asked_about(tmp_path, text, question):
    with pytest.raises(Ambiguous, match=question):
        read_table(save(tmp_path, text))


def test_plain_units_and_notes_are_left_out_unquoted(tmp_path):
    table = read_table(save(tmp_path, "study,mean,sd\n,%,%\nA,12,1\nB,15,2\n* Mrs Jones withdrew, 2020\n"))
    assert table.labels("study") == ["A", "B"]
    assert len(table.notes) == 2
    assert "Jones" not in str(table.notes)


@pytest.mark.parametrize(
    "text",
    [
        "y,ap,hilo,week,ID\ny,p,hi,0,X01\ny,p,hi,2,X01\ny,a,hi,0,X02\nn,a,hi,2,X02\n",
        "Sat,Infl,Cont,Freq\nLow,Low,Low,21\nHigh,Low,Low,28\nLow,High,Low,34\nLow,Low,High,10\n",
        "Given,Result\ncontrol,low\ncontrol,high\ndrug,low\ndrug,high\n",
    ],
)
def test_a_row_whose_values_are_also_names_of_columns_is_not_the_header(tmp_path, text):
    (path := tmp_path / "patients.csv").write_text(text)
    table = read_table(path)
    assert (",".join(table.columns), len(table)) == (text.splitlines()[0], 4)
