"""Every format gives the same draws, and a damaged file gives a message."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

from counterprior.errors import InputError
from counterprior.inputs.draws import delimited, labelled, read_draws

NAMES = ["mu", "b[1,1]", "b[2,1]", "log_likert", "lprior", "log_lik[1]", "log_lik[2]", "log_lik[10]"]
VALUES = np.random.default_rng(0).normal(size=(2, 30, len(NAMES))).round(5)
FLAT = VALUES.reshape(60, -1)


def frame():
    marks = {
        ".chain": np.repeat([1, 2], 30),
        ".iteration": np.tile(np.arange(1, 31), 2),
        ".draw": np.arange(1, 61),
    }
    return pd.DataFrame(FLAT, columns=NAMES).assign(**marks)


def assert_same(saved, names=NAMES[:4]):
    assert list(saved.names) == names
    assert list(saved.chain_lengths) == [30, 30]
    np.testing.assert_array_equal([saved.values(name) for name in names], FLAT.T[:4])
    np.testing.assert_allclose(saved.log_prior.total, FLAT[:, 4])
    np.testing.assert_allclose(saved.log_likelihood.total, FLAT[:, 5:].sum(axis=1))


def stan_text(chain, settings="", warm_up=0, marker=True):
    header = ",".join(["lp__", "divergent__", *(re.sub(r"[\[,]", ".", name).rstrip("]") for name in NAMES)])
    rows = "".join(",".join(map(str, [-1, int(row[0] > 1.5), *row])) + "\n" for row in VALUES[chain])
    early = ("9," * (len(NAMES) + 1) + "9\n") * warm_up
    return f"# model = m\n{settings}{header}\n{early}{'# Adaptation terminated' * marker}\n# 1, 2\n{rows}# Elapsed\n"


def write(folder, texts, suffix=".csv"):
    paths = [folder / f"chain_{number}{suffix}" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return paths


def coda_texts():
    index = "".join(f"{name} {30 * i + 1} {30 * i + 30}\n" for i, name in enumerate(NAMES))
    chains = ["".join(f"{1001 + t}  {x}\n" for row in chain.T for t, x in enumerate(row)) for chain in VALUES]
    return [index, *chains]


def tree():
    def group(**variables):
        return xr.Dataset({name: (("chain", "draw", *axes), x) for name, (axes, x) in variables.items()})

    posterior = group(
        mu=((), VALUES[..., 0]), b=(("arm",), VALUES[..., 1:3]), log_likert=((), VALUES[..., 3])
    )
    return xr.DataTree.from_dict(
        {
            "posterior": posterior.assign_coords(arm=["Müller, 2021", "b"]),
            "log_prior": group(mu=((), VALUES[..., 4])),
            "log_likelihood": group(y=(("row",), VALUES[..., 5:7]), z=((), VALUES[..., 7])),
            "sample_stats": group(diverging=((), VALUES[..., 0] > 1.5)),
        }
    )


TREE_NAMES = ["mu", "b[Müller, 2021]", "b[b]", "log_likert"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"settings": "#  num_warmup = 7\n# save_warmup = true\n# thin = 2\n", "warm_up": 4, "marker": False},
        {"settings": "# warmup=5\n# save_warmup=1\n# thin=1\n", "warm_up": 5},
        {"settings": "# num_warmup = 1000 (Default)\n# save_warmup = false (Default)\n"},
        {"warm_up": 3},
    ],
)
def test_stan_files_lose_their_warm_up(tmp_path, options):
    write(tmp_path, [stan_text(chain, **options) for chain in (0, 1)])
    saved = read_draws(tmp_path / "chain_*.csv")
    assert_same(saved)
    assert saved.divergences == (FLAT[:, 0] > 1.5).sum()


@pytest.mark.parametrize("lost", [1, 3, 25])
def test_a_killed_run_loses_only_its_last_line(tmp_path, lost):
    saved = read_draws(write(tmp_path, [stan_text(0), stan_text(1).removesuffix("# Elapsed\n")[:-lost]]))
    assert list(saved.chain_lengths) == [30, 29]
    assert "chain_1.csv is cut short" in saved.notes[0]
    np.testing.assert_array_equal(saved.values("mu"), FLAT[:-1, 0])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"index": False},
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "index": False, "encoding": "utf-16"},
        {"quoting": 1, "lineterminator": "\r\n", "encoding": "utf-8-sig"},
        {"sep": " ", "quoting": 2, "index_label": False},
    ],
)
def test_tables_as_r_and_spreadsheets_write_them(tmp_path, options):
    frame().rename(index=lambda row: f"draw{row}").to_csv(tmp_path / "draws.csv", **options)
    assert_same(read_draws(tmp_path / "draws.csv"))


def test_reading_in_small_pieces_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE_CHARACTERS", 200)
    monkeypatch.setattr(labelled, "_PIECE_VALUES", 16)
    settings = "# num_warmup = 12\n# save_warmup = 1\n"
    assert_same(read_draws(write(tmp_path, [stan_text(c, settings, 12, marker=False) for c in (0, 1)])))
    assert_same(read_draws(tree()), TREE_NAMES)


def test_frames_and_parquet_in_any_row_order(tmp_path):
    shuffled = frame().sample(frac=1, random_state=0)
    shuffled.to_parquet(tmp_path / "draws.parquet")
    for source in (shuffled, pl.DataFrame(shuffled.to_dict("list")), tmp_path / "draws.parquet"):
        assert_same(read_draws(source))


def test_stacked_chains_are_told_apart_by_their_iterations():
    assert_same(
        read_draws(frame().drop(columns=[".chain", ".draw"]).rename(columns={".iteration": "Iteration"}))
    )


def test_coda_files_in_any_order(tmp_path):
    index, *chains = write(tmp_path, coda_texts(), ".txt")
    assert_same(read_draws([chains[0], index, chains[1]]))


def test_deviance_stands_in_for_the_log_likelihood():
    saved = read_draws({"mu": FLAT[:, 0], "deviance": FLAT[:, 1]})
    assert saved.names == ["mu"]
    np.testing.assert_allclose(saved.log_likelihood.total, -FLAT[:, 1] / 2)


def test_arviz_objects_and_files(tmp_path):
    class InferenceData(dict):
        """ArviZ 0.x holds its groups as a mapping of datasets."""

        def groups(self):
            return list(self)

    tree().to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    old = InferenceData(
        {name: node.to_dataset().transpose(..., "chain") for name, node in tree().children.items()}
    )
    for source in (tree(), tmp_path / "fit.nc", old):
        saved = read_draws(source)
        assert_same(saved, TREE_NAMES)
        assert saved.divergences == (FLAT[:, 0] > 1.5).sum()
        assert list(saved.log_likelihood.groups) == ["y", "z"]


def test_plain_arrays_with_or_without_a_chain_axis():
    assert_same(read_draws(dict(zip(NAMES[:5], FLAT.T, strict=False)) | {"log_lik": FLAT[:, 5:]}, chains=2))
    for x, chains in ((VALUES, None), (FLAT, 2)):
        assert_same(
            read_draws(
                x[..., :4], names=NAMES[:4], log_prior=x[..., 4], log_likelihood=x[..., 5:], chains=chains
            )
        )


@pytest.mark.parametrize(
    ("terms", "columns"),
    [
        ("log_lik[1]", [5]),
        (["log_lik.1", "log_lik[10]"], [5, 7]),
        (["log_lik[1:2]", "log_lik[2]"], [5, 6]),
        ("log_lik[1*", [5, 7]),
        ({"early": ["log_lik[1]"], "other": "log_likert"}, [3, 5]),
    ],
)
def test_chosen_terms_are_each_counted_once(terms, columns):
    saved = read_draws(frame(), likelihood_terms=terms)
    np.testing.assert_allclose(saved.log_likelihood.total, FLAT[:, columns].sum(axis=1))
    assert ("log_likert" in saved.names) == (3 not in columns)


def test_brms_tags_are_not_counted_twice_and_its_prior_draws_are_kept_apart():
    names = ["b_Intercept", "b_x", "sigma", "prior_b", "prior_sigma", "lprior", "lprior_slope", "lp__"]
    saved = read_draws(pd.DataFrame(FLAT, columns=names))
    assert saved.names == names[:3]
    np.testing.assert_array_equal(saved.log_prior.total, FLAT[:, 5])
    np.testing.assert_array_equal(saved.log_prior.groups["lprior_slope"], FLAT[:, 6])
    assert sorted(saved.prior_draws.values("b_x")) == sorted(FLAT[:, 3])


def test_a_matrix_comes_back_in_its_own_shape():
    saved = read_draws(pd.DataFrame(FLAT[:, :6], columns=[f"m[{i},{j}]" for j in (1, 2, 3) for i in (1, 2)]))
    np.testing.assert_array_equal(saved.array("m")[:, 1, 0], FLAT[:, 1])
    np.testing.assert_array_equal(saved.array("m")[:, 0, 2], FLAT[:, 4])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([""], "no column names|not a text file"),
        (["a,b\n"], "no draws"),
        (["1,2\n3,4\n5,6\n"], "line 1 should name the variables"),
        (["a,b\n1,2\n3,x4\n5,6\n"], 'line 3, column "b": "x4" is not a number'),
        (["a,b\n1,x2\n3,4\n5,6\n"], 'line 2, column "b": "x2" is not a number'),
        (["a,b[1]\n1,x\n3,x\n"], '"x" is not a number'),
        (["a,b\n1,2\n3\n5,6\n"], "line 3 has 1 value"),
        (["a,b\n1,2\n3,4,5\n"], "line 3 has 3 values"),
        (["a;b\n1,5;2.5\n3;4\n"], '"1,5" is not a number'),
        (["Title,,\n,a,b\n1,2,3\n2,4,5\n"], "gives column 2 no name"),
        (["a,b\n1,2\n#DIV/0!,4\n5,6\n"], "line 3"),
        (["a,a\n1,2\n3,4\n"], 'two columns are called "a"'),
        (["a,.log_weight\n1,2\n3,4\n"], "weighted"),
        (["lp__,lprior\n1,2\n3,4\n"], "no variables"),
        (["a,b\n1,2\n", "a,c\n1,2\n"], "columns differ"),
        (["# method = optimize\nlp__,a\n1,2\n"], "method=optimize"),
        ([stan_text(0)] * 2, "hold the same draws"),
        (coda_texts()[1:], "CODA index"),
        ([coda_texts()[0], coda_texts()[1][:-300]], "ends within"),
    ],
)
def test_bad_files_say_what_is_wrong(tmp_path, texts, message):
    with pytest.raises(InputError, match=message):
        read_draws(write(tmp_path, texts))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (frame(), {"prior_terms": "lpriro"}, 'Did you mean "lprior"'),
        (frame(), {"likelihood_terms": "log_lik[3]"}, r'run from "log_lik\[1\]"'),
        (tree(), {"prior_terms": "log_likert"}, "no term"),
        (frame().assign(arm=["x", *["1"] * 59]), {}, 'column "arm"'),
        (frame().assign(log_lik_b="x"), {}, 'column "log_lik_b"'),
        ([frame(), frame().drop(columns="mu")], {}, 'the column "mu"'),
        ({"a": FLAT[:, 0], "b": FLAT[:-1, 0]}, {}, "same draws"),
        (FLAT, {"names": ["a"]}, "1 names for 8"),
        (3.5, {}, "not draws"),
    ],
)
def test_bad_objects_say_what_is_wrong(source, options, message):
    with pytest.raises(InputError, match=message):
        read_draws(source, **options)


@pytest.mark.parametrize("kind", ["csv", "parquet", "pandas", "polars"])
def test_a_column_of_text_is_left_out_with_a_note(kind, tmp_path):
    table = frame()
    table.insert(1, "scenario", ["base, revised", "other"] * 30)
    source = {"pandas": table, "polars": pl.from_pandas(table)}.get(kind, tmp_path / f"draws.{kind}")
    if kind in ("csv", "parquet"):
        getattr(table, f"to_{kind}")(source, index=False)
    saved = read_draws(source)
    assert_same(saved)
    assert saved.notes == ['"scenario" does not hold real numbers, so it was left out.']


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (dict(frame().items()), {}),
        (dict(zip(NAMES, np.moveaxis(VALUES, 2, 0), strict=True)), {}),
        (FLAT, {"names": NAMES, "chains": 2}),
        (FLAT[:, :5], {"names": NAMES[:5], "chains": 2, "log_likelihood": {"y": FLAT[:, 5:]}}),
        (frame()[NAMES[:4]], {"chains": 2, "log_prior": FLAT[:, 4], "log_likelihood": FLAT[:, 5:]}),
        ([frame()[NAMES][:30], frame()[NAMES][30:]], {}),
    ],
)
def test_arrays_with_a_tables_names_are_read_as_that_table(source, options):
    assert_same(read_draws(source, **options))


def test_names_show_that_an_array_leads_with_draws_as_cmdstanpys_does():
    values = np.random.default_rng(1).normal(size=(50, 4, 3))
    saved = read_draws(values, names=["lp__", "mu", "lprior"])
    assert (saved.names, saved.chain_lengths) == (["mu"], [50] * 4)
    np.testing.assert_array_equal(saved.log_prior.total, values[..., 2].T.ravel())
