"""What a notebook's user passes and expects: SciPy's priors, frames, pickles, axes, help and seeds."""

import inspect
import io
import pickle
import re
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import counterprior
from counterprior import InputError, NotAvailable, priors, registry

EXAMPLES = Path(counterprior.__file__).parent / "examples"
TRIAL = {"result": "HR 0.80 (95% CI 0.67-0.96)", "better": "lower"}
QUICK = {"checks": {"run": False}}
EARLIER = pd.DataFrame({"study": list("ABC"), "events": [23, 12, 19], "n": [107, 44, 51]})


def example(name):
    return pd.read_csv(EXAMPLES / name)


def repeated(result, path):
    result.save(path)
    return counterprior.run(path)


@pytest.mark.parametrize(
    ("theirs", "formula"),
    [
        (stats.norm(1, 2), "normal(1, 2)"),
        (stats.norm(scale=2), "normal(0, 2)"),
        (stats.t(3, -1, scale=2), "student_t(3, -1, 2)"),
        (stats.cauchy(1, 2), "student_t(1, 1, 2)"),
        (stats.uniform(1, 2), "uniform(1, 3)"),
        (stats.beta(b=2, a=5), "beta(5, 2)"),
        (stats.gamma(2, scale=4), "gamma(2, 0.25)"),
        (stats.expon(scale=4), "exponential(0.25)"),
        (stats.invgamma(3, scale=2), "inverse_gamma(3, 2)"),
        (stats.lognorm(0.5, scale=np.e), "log_normal(1, 0.5)"),
        (stats.halfnorm(scale=2), "half_normal(2)"),
        (stats.halfcauchy(0, 2), "half_cauchy(2)"),
        (stats.truncnorm(0, np.inf, scale=2), "half_normal(2)"),
        (stats.chi2(4), "gamma(2, 0.5)"),
        (stats.Normal(), "normal(0, 1)"),
        (stats.Normal(mu=-0.2, sigma=0.3), "normal(-0.2, 0.3)"),
        (2 * stats.Normal() + 1, "normal(1, 2)"),
        (stats.Uniform(a=1, b=2), "uniform(1, 2)"),
        (stats.exp(stats.Normal(mu=1, sigma=0.5)), "log_normal(1, 0.5)"),
        (
            stats.Mixture([stats.Normal(), stats.Normal(sigma=3)], weights=[0.25, 0.75]),
            "mixture([0.25, 0.75], [normal(0, 1), normal(0, 3)])",
        ),
        (stats.gamma(2, 4), None),  # the 4 is a shift
        (stats.lognorm(0.5, 1), None),
        (stats.beta(2, 3, -1, 2), None),
        (stats.truncnorm(-1, 2), None),
        (stats.skewnorm(3), None),
        (stats.laplace(0.2, 0.5), None),
        (stats.weibull_min(1.5, scale=2), None),
    ],
)
def test_a_scipy_distribution_keeps_its_density(theirs, formula):
    ours, chances = priors.resolve(theirs), np.array([0.003, 0.2, 0.6, 0.97])
    x = theirs.ppf(chances) if hasattr(theirs, "ppf") else theirs.icdf(chances)
    assert repr(ours) == (formula or "numerical_density()")
    assert ours.pdf(x) == pytest.approx(theirs.pdf(x), rel=1e-6)
    assert ours.cdf(x) == pytest.approx(chances, abs=1e-7)


@pytest.mark.parametrize(
    "theirs", [stats.norm, stats.poisson(3), stats.multivariate_normal([0, 0]), stats.norm(0, -1)]
)
def test_what_is_no_prior_is_refused(theirs):
    with pytest.raises(InputError, match="SciPy"):
        counterprior.trial(**TRIAL, priors={"Mine": theirs})


def test_a_scipy_prior_is_its_formula_with_the_same_doubts(tmp_path):
    theirs = counterprior.trial(**TRIAL, priors={"Mine": stats.lognorm(0.2)})
    assert theirs.as_json() == counterprior.trial(**TRIAL, priors={"Mine": "log_normal(0, 0.2)"}).as_json()
    assert 'Check the prior "Mine"' in theirs.summary[0]
    assert repeated(theirs, tmp_path / "r.json").tables["posterior"] == theirs.tables["posterior"]
    inside = priors.robust(priors.sceptical(0.8), stats.norm(0, 2))
    assert repr(inside) == "robust(sceptical(0.8), normal(0, 2))"


def test_priors_without_a_formula_are_integrated_and_told_apart():
    both = [stats.skewnorm(-2, scale=0.3), stats.laplace(0, 0.1)]
    result = counterprior.trial(estimate=-0.2, se=0.1, measure="MD", better="lower", priors=both)
    x = np.linspace(-2, 2, 40_001)
    means = [np.average(x, weights=each.pdf(x) * stats.norm.pdf(x, -0.2, 0.1)) for each in both]
    assert result.table("posterior").query("quantity == 'effect'")["mean"].tolist() == pytest.approx(
        means, 1e-5
    )


def test_frames_in_priors_give_the_files_result_and_repeat(tmp_path):
    EARLIER.to_csv(path := tmp_path / "earlier.csv", index=False)
    other = EARLIER.assign(events=[50, 20, 30])
    given = {
        "File": priors.historical(path),
        "Frame": priors.historical(EARLIER),
        "Other": priors.pooled(other),
    }
    other["events"] = 0  # too late to count
    result = counterprior.single_arm(12, 40, priors=given, **QUICK)
    file, frame, pooled = result.table("posterior")["mean"]
    assert (frame, pooled) == (file, pytest.approx((1 + 100 + 12) / (2 + 202 + 40)))
    path.unlink()
    assert repeated(result, tmp_path / "r.json").tables["posterior"] == result.tables["posterior"]
    result = counterprior.single_arm(12, 40, priors=priors.pooled(EARLIER.to_dict("list")), **QUICK)
    result.save_analysis(tmp_path / "a.toml")
    assert counterprior.run(tmp_path / "a.toml").fit()["risk"].mean == pytest.approx(67 / 244)


@pytest.mark.parametrize(
    ("name", "path", "analyse"),
    [
        ("ladder", "historical-controls/placebo.csv", lambda **k: counterprior.single_arm(12, 40, **k)),
        ("experts", "elicitation/experts.csv", lambda **k: counterprior.trial(**TRIAL, **k)),
    ],
)
def test_a_community_takes_a_frame(name, path, analyse):
    frame = analyse(community=getattr(counterprior, name)(example(path)), **QUICK)
    file = analyse(community=f"{name}({(EXAMPLES / path).as_posix()!r})", **QUICK)
    assert frame.tables["posterior"] == file.tables["posterior"]


def test_frames_inside_a_dictionary_of_tables_repeat(tmp_path):
    costs = pd.DataFrame({"price": np.random.default_rng(1).gamma(50, 2, 1000)})
    result = counterprior.run(
        {
            "evidence": {"kind": "meta", "data": example("three-trials/studies.csv"), "reference": "Aspirin"},
            "question": {"better": "lower", "baseline_risk": priors.pooled(EARLIER)},
            "priors": {"Wide": {"effect": stats.norm(0, 2), "tau": stats.halfnorm(scale=0.5)}},
            "decision": {"samples": costs, "utility": {"treat": "-1000 * effect - price", "wait": "0"}},
            **QUICK,
        }
    )
    result.save_analysis(tmp_path / "a.toml")
    again = counterprior.run(tmp_path / "a.toml")
    assert (again.summary, again.tables["posterior"]) == (result.summary, result.tables["posterior"])


def test_draws_inside_a_dictionary_of_tables():
    draws = example("regression-weak/draws.csv")
    result = counterprior.run({"evidence": {"kind": "draws", "files": draws, "variables": "b_treated"}})
    assert result.fit()["b_treated"].mean == pytest.approx(draws["b_treated"].mean())


def test_numbered_factors_stay_categories(tmp_path):
    patients = example("colon/patients.csv")[:150]
    patients["band"] = np.resize([1, 2, 10], 150)
    keys = {"control": "Obs", "likelihoods": "exponential()", "priors": "normal(0, 1)", **QUICK}
    frame = counterprior.survival(patients.astype({"band": "category"}), covariates="node4, band", **keys)
    stated = counterprior.survival(patients, covariates=["node4", "factor(band)"], **keys)
    assert frame.provenance["analysis"] == stated.provenance["analysis"]
    frame.save_analysis(tmp_path / "a.toml")
    assert counterprior.run(tmp_path / "a.toml").tables["posterior"] == stated.tables["posterior"]


def test_a_saved_frame_of_patients_keeps_its_words_but_not_its_ids(tmp_path):
    rng, row = np.random.default_rng(1), np.arange(60)
    visits = pd.DataFrame({"patient": [f"Secret {each}" for each in row // 2], "notes": "Secret"})
    visits["arm"] = np.where(row // 2 % 2, "Drug", "Placebo")
    visits["sex"] = pd.Categorical(np.where(row < 26, "female", "male"), ["male", "female"])
    visits["pain"] = rng.normal(size=60) + rng.normal(size=30).repeat(2)
    keys = {"likelihoods": "normal()", "priors": "normal(0, 5)", **QUICK}
    result = counterprior.regression(visits, "pain ~ arm + sex + (1 | patient)", **keys)
    assert any("female" in name for name in result.fit().names)
    result.save_analysis(tmp_path / "a.toml")
    assert "Secret" not in (tmp_path / "a-data.csv").read_text()
    assert counterprior.run(tmp_path / "a.toml").tables["posterior"] == result.tables["posterior"]


def same_report(one, other):
    return one.as_json() == other.as_json() and one.figures == other.figures


@pytest.mark.parametrize("name", ["interim-arms", "workbook", "regression-weak", "elicitation"])
def test_a_result_pickles(name):
    result = counterprior.example(name)
    again = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(result))))
    assert same_report(again, result)
    assert again.plot().axes
    if result.sweep:
        quantity = result.fit().names[0]
        assert again.fit()[quantity].mean == result.fit()[quantity].mean


def test_a_pickled_result_says_why_it_cannot_fit_again(tmp_path):
    studies = example("three-trials/studies.csv")
    studies.to_csv(path := tmp_path / "studies.csv", index=False)
    stored = pickle.dumps(counterprior.meta(path, reference="Aspirin", better="lower", **QUICK))
    studies[:2].to_csv(path, index=False)
    with pytest.raises(InputError, match=r"studies\.csv has changed"):
        pickle.loads(stored).fit()

    def own(held):
        def log_likelihood(p):
            return held and 3 * np.log(p["risk"]) + 17 * np.log(1 - p["risk"])

        result = counterprior.own_model(log_likelihood, {"risk": "probability"}, priors="beta(1, 1)", **QUICK)
        return pickle.loads(pickle.dumps(result))

    assert own(True).fit()["risk"].mean == pytest.approx(4 / 22, abs=1e-3)
    with pytest.raises(InputError, match="does not pickle"):
        own(threading.Lock()).fit()


def test_every_figure_draws_on_lent_axes_and_leaves_the_rest_alone():
    result = counterprior.trial(**TRIAL, priors={"$a$ or $\\b$": "flat()", "Wide": "normal(0, 1)"})
    for name in result.figures:
        figure = Figure(figsize=(9, 4))
        mine, lent = figure.subplots(1, 2)
        mine.plot([0, 7], [0, 9], label="Mine")
        limits = mine.get_ylim()
        assert result.plot(name, ax=lent) is figure
        figure.savefig(io.BytesIO(), format="svg")
        assert (len(mine.lines), mine.get_ylim(), mine.get_legend()) == (1, limits, None)
        assert (figure.get_figheight(), figure.legends) == (4, [])
        drawn = [len(axes.lines) for axes in figure.axes[1:]]
        assert drawn == [len(axes.lines) for axes in result.plot(name).axes]


def test_a_prior_plots_its_density():
    ax = Figure().subplots()
    priors.normal(0, 1).plot(ax)
    priors.sceptical(0.81).plot(ax=ax)
    x, y = ax.lines[1].get_data()
    assert y == pytest.approx(stats.norm.pdf(x, 0, np.log(0.81) / stats.norm.ppf(0.05)))
    assert (ax.get_xlabel(), ax.get_ylim()[0]) == ("Ratio", 0)
    assert ax.get_ylim()[1] > y.max()
    assert priors.pooled(EARLIER)._repr_png_().startswith(b"\x89PNG")
    assert priors.flat()._repr_png_() is None
    with pytest.raises(NotAvailable, match="improper"):
        priors.flat().plot()


def test_series_that_pandas_would_join_in_another_order_are_refused():
    studies = pd.DataFrame({"yi": [-0.4, -0.3, 0.1], "vi": [0.1, 0.05, 0.08]}, index=list("abc"))
    columns = {"yi": studies.yi, "vi": studies.vi.sort_values()}
    with pytest.raises(InputError, match='"yi" and "vi" have different indexes'):
        counterprior.meta(columns)
    for data in pd.DataFrame(columns), dict(studies.items()):
        fit = counterprior.meta(data, measure="OR", effects="common", priors="flat()", **QUICK).fit()
        assert fit["effect"].mean == pytest.approx(np.average(studies.yi, weights=1 / studies.vi))


def test_categories_of_polars_are_read_as_those_of_pandas():
    pl = pytest.importorskip("polars")
    rng, order = np.random.default_rng(1), ["red", "amber", "green"]
    cells = {"arm": ["Placebo", "Drug"] * 30, "grade": rng.choice(order, 60).tolist()}
    cells["site"] = rng.choice(["1", "2", "7"], 60).tolist()
    frames = (
        pd.DataFrame(cells).astype({"grade": pd.CategoricalDtype(order, ordered=True), "site": "category"}),
        pl.DataFrame(cells, schema_overrides={"grade": pl.Enum(order), "site": pl.Categorical}),
    )
    one, other = (
        counterprior.regression(frame, "grade ~ arm + site", priors="flat()", **QUICK) for frame in frames
    )
    assert 'from "red" up to "green"' in other.summary[0]
    assert one.tables["posterior"] == other.tables["posterior"]


def test_a_prior_from_jags_is_not_merely_renamed():
    with pytest.raises(InputError, match=r"precision.*dnorm\(0, 0.01\) is normal\(0, 10\)"):
        priors.resolve("dnorm(0, 0.0001)")


def test_help_names_every_keyword():
    names = [name.replace("-", "_") for name in (*registry.KINDS, *registry.FUNCTIONS)]
    functions = [getattr(counterprior, name) for name in names]
    functions += [getattr(priors, name) for name in priors.__all__ if name.islower()]
    methods = inspect.getmembers(counterprior.Result, inspect.isfunction)
    functions += [method for name, method in methods if not name.startswith("_")]
    unnamed = [
        (function.__name__, keyword)
        for function in functions
        for keyword in inspect.signature(function).parameters.keys() - {"self"}
        if not re.search(rf"\b{keyword}\b", function.__doc__ or "")
    ]
    assert unnamed == []


def test_a_seed_stands_for_a_generator():
    fit = counterprior.trial(treatment="10/50", control="20/50", better="lower", **QUICK).fit()
    assert (fit.draws(8, 1)["effect"] == fit.draws(8, rng=np.random.default_rng(1))["effect"]).all()
    mixed = priors.mixture([0.5, 0.5], [priors.normal(0, 1), priors.normal(3, 1)])
    for prior in priors.beta(2, 3), priors.half_normal(1), mixed, fit["effect"]:
        assert (prior.sample(8, 1) == prior.sample(8, np.random.default_rng(1))).all()
