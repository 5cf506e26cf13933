"""Population adjustment, ordered outcomes and baseline risk, as users ask for them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

import counterprior
from counterprior.errors import Ambiguous, InputError

CERTOLIZUMAB = Path(__file__).parents[2] / "cases/verdicts/certolizumab.csv"
SCORES = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
QUICK = {
    "priors": {"Vague": {"effect": "normal(0, 10)"}},
    "effects": "common",
    "better": "higher",
    "reference": "A",
}
MULTINMA = {"priors": {"Vague": {"effect": "normal(0, 10)", "tau": "half_normal(2.5)"}}, "better": "higher"}


def risks(effect, x):
    """The truth: B and C are of one class, with log odds ratios of 1 and 2 where x is 0."""
    return expit(-1 + 1.5 * x + effect + 0.3 * x * (effect > 0))


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(1)
    x, treated = rng.normal(size=6000).round(1), np.arange(6000) % 2
    y = (rng.random(6000) < risks(treated, x)).astype(int)
    return pd.DataFrame(
        {"study": "Own", "treatment": np.array(["A", "B"])[treated], "y": y, "x": x, "id": "P-secret"}
    )


@pytest.fixture(scope="module")
def arms():
    events = [round(4000 * risks(effect, 0.3 + 1.5 * SCORES).mean()) for effect in (0, 2)]
    return pd.DataFrame(
        {"study": "Rival", "treatment": ["A", "C"], "events": events, "n": 4000, "x": 0.3, "x_sd": 1.5}
    )


def agrees(fit, expected, within):
    """Means and SDs, to so many SDs and the last digit that was printed."""
    assert fit.accuracy.reliable
    for name, (mean, sd) in expected.items():
        found = float(fit[name].mean), float(fit[name].sd)
        assert found == pytest.approx((mean, sd), abs=within[0] * sd + within[1]), name


def test_ignoring_the_spread_is_wrong_and_averaging_over_it_recovers_the_truth(arms, patients):
    options = QUICK | {"patients": patients, "covariates": "x", "population": {"x": 0}}
    right, wrong = (counterprior.network(table, **options).fit() for table in (arms, arms.assign(x_sd=0)))
    for name, truth in {"effect[B]": 1, "effect[C]": 2, "slope": 0.3, "prognostic[x]": 1.5}.items():
        assert abs(right[name].mean - truth) < 2.5 * right[name].sd
    assert wrong["effect[C]"].mean < 1.2
    assert 2 - wrong["effect[C]"].mean > 10 * wrong["effect[C]"].sd


def test_marginal_effects_and_risks_in_a_named_study(arms, patients, tmp_path):
    small = arms.assign(n=200, events=[50, 130], x_sd=0.8)
    result = counterprior.network(small, patients=patients[:300], covariates="x", population="rival", **QUICK)
    fit = result.fit()
    # The study's own arms say this much directly, whatever the slopes are.
    for name, (events, others) in {"risk[A]": (50, 150), "risk[C]": (130, 70)}.items():
        agrees(fit, {name: (events / 200, stats.beta(events, others).std())}, (0.08, 0))
    assert fit["marginal[C]"].mean == pytest.approx(logit(0.65) - logit(0.25), abs=0.02)
    assert fit["effect[C]"].mean > fit["marginal[C]"].mean + 0.3
    absolute = result.table("absolute").set_index("treatment")
    assert absolute.loc["C", "median"] == pytest.approx(0.4, abs=0.005)
    assert result.table("integration")["error"].max() < 0.05
    assert result.table("interactions")["rests_on"].tolist() == ["patients"]
    assert "Among the patients of Rival" in " ".join(result.summary)
    for name in "report.html", "result.json":
        result.save(tmp_path / name)
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "P-secret" not in text


def test_it_says_what_each_interaction_rests_on(arms, patients):
    own = patients[:400].assign(y=patients.y[400:800].values)
    own = own.assign(**{"class": lambda rows: rows.treatment.map({"A": "none", "B": "old"})})
    second = arms.assign(study="Second", x=-0.5, events=[1300, 2200])
    published = pd.concat([arms, second, arms.assign(study="Third", treatment=["A", "D"])])
    published["class"] = published.treatment.map({"A": "none", "C": "new", "D": "other"})
    published = published.assign(n=200, events=published.events // 20, x_sd=0.3)
    result = counterprior.network(published, patients=own, covariates="x", interactions="class", **QUICK)
    assert dict(result.table("interactions")[["quantity", "rests_on"]].values) == {
        "slope[x: old]": "patients",
        "slope[x: new]": "study means alone",
        "slope[x: other]": "the prior alone",
    }
    said = " ".join(result.summary + result.warnings + result.details)
    assert "No patients' data inform slope[x: new]" in said
    assert "Only the prior identifies slope[x: other]" in said


@pytest.mark.parametrize(("column", "measure"), [("n", "OR"), ("exposure", "IRR")])
def test_without_covariates_patients_give_the_answer_of_their_arms(column, measure):
    counts = {
        "study": list("SSTTUU"),
        "treatment": ["A", "B", "A", "B + C", "A", "C"],
        "events": [3, 9, 0, 7, 6, 8],
    }
    published = pd.DataFrame(counts | {column: 25})
    own = published.loc[published.index.repeat(25), ["study", "treatment"]]
    own["y"] = (np.tile(np.arange(25), 6) < np.repeat(published.events.values, 25)).astype(int)
    options = QUICK | {"effects": "random", "components": True, "measure": measure, "baseline_risk": 0.2}
    options["priors"] = {"P": {"effect": "normal(0, 2)", "tau": "half_normal(0.5)"}}
    linear = counterprior.network(published, consistency="none", **options).fit()
    names = "component[B]", "effect[B + C vs C]", "tau", "predicted[B]", "risk[C]"
    expected = {name: (float(linear[name].mean), float(linear[name].sd)) for name in names}
    agrees(counterprior.network(patients=own, **options).fit(), expected, (0.05, 0))


def test_classes_share_their_slopes_in_published_arms_too():
    rows = {"study": list("SSTTUUVV"), "treatment": list("ABACABAD"), "class": list("pxpxpxpy"), "se": 0.01}
    rows |= {"age": [0, 0, 0, 0, 10, 10, 0, 0], "mean": [0, 1, 0, 2, 0, 4, 0, 1]}
    options = QUICK | {"covariates": "age", "interactions": "class", "population": {"age": 10}}
    fit = counterprior.network(pd.DataFrame(rows), **options).fit()
    assert [fit["slope[age: x]"].mean, fit["effect[C]"].mean] == pytest.approx([0.3, 5], abs=0.001)


ORDERED = pd.DataFrame(
    {
        "study": list("SSTT"),
        "treatment": list("ABAB"),
        "n": 80,
        "fair": [12, 20, None, None],
        "good": [6, 18, 5, 22],
    }
)


def test_an_ordered_outcome_is_the_same_however_it_is_given(tmp_path):
    options = QUICK | {"categories": ["fair", "good"]}
    with pytest.raises(Ambiguous, match="cumulative=False"):
        counterprior.meta(ORDERED, **options)
    first = counterprior.meta(ORDERED, cumulative=False, **options).fit()
    expected = {
        name: (float(first[name].mean), float(first[name].sd)) for name in ("effect", "cutpoints[good]")
    }
    cumulative = ORDERED.assign(fair=ORDERED.fair + ORDERED.good)
    agrees(counterprior.meta(cumulative, cumulative=True, **options).fit(), expected, (1e-6, 0))
    y = np.repeat(["poor", "fair", "good"] * 2, [62, 12, 6, 42, 20, 18])
    own = pd.DataFrame({"study": "S", "treatment": np.repeat(["A", "B"], 80), "y": y})
    result = counterprior.meta(ORDERED[2:], patients=own, population="S", **options)
    agrees(result.fit(), expected, (0.02, 0))
    assert result.fit()["risk[B: fair]"].mean == pytest.approx(38 / 80, abs=0.03)
    result.save(tmp_path / "report.docx")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": lambda arms: arms.drop(columns="x_sd")}, 'no column "x_sd"'),
        ({"data": lambda arms: arms.assign(study="own")}, "in both tables"),
        (
            {"data": lambda arms: arms.assign(x=30), "patients": lambda own: own.assign(x=1 * (own.x > 0))},
            "percentages",
        ),
        ({"patients": lambda own: own.assign(y=own.y + 1)}, "2 is not 0 or 1"),
        ({"measure": "RR"}, "gives OR and not RR"),
        ({"likelihoods": {"a": "binomial()", "b": "binomial(link='probit')"}}, "different scales"),
        ({"population": "Rivel"}, "names no study"),
        ({"population": "Rival", "baseline_risk": 0.2}, "both set the risk"),
        ({"interactions": "class"}, 'needs a column "class"'),
        ({"consistency": "all"}, "not available"),
        ({"covariates": ["baseline_risk"]}, "for published arms"),
        ({"cumulative": True}, "categories"),
        ({"priors": {"P": {"effect": "exchangeable(0, 1)"}}}, "exchangeable"),
    ],
)
def test_what_cannot_be_honoured_is_refused(arms, patients, change, message):
    options = QUICK | {"data": arms, "patients": patients[:200], "covariates": "x"}
    options |= {key: value(options[key]) if callable(value) else value for key, value in change.items()}
    with pytest.raises(InputError, match=message):
        counterprior.network(**options)


# From baseline_risk_references.R: the baselines' SD, the effects, then the slope, CZP, etanercept and τ.
JAGS = [
    (31.6, "common", [(-0.9275, 0.0919), (1.8732, 0.0976), (2.0914, 0.3356)]),
    (3, "common", [(-0.8394, 0.1169), (1.9032, 0.1061), (2.127, 0.348)]),
    (31.6, "random", [(-0.9535, 0.0965), (1.8464, 0.2202), (2.0499, 0.4366), (0.2158, 0.1627)]),
]


@pytest.mark.parametrize(("spread", "effects", "expected"), JAGS)
def test_regression_on_the_true_baseline_agrees_with_jags(spread, effects, expected, request):
    if effects == "random":
        request.getfixturevalue("reference")  # slow, so run with the full sets
    prior = {"effect": "normal(0, 10)", "slope": "normal(0, 10)", "baseline": f"normal(0, {spread})"}
    result = counterprior.network(
        CERTOLIZUMAB, covariates="baseline_risk", baseline_risk=0.08, effects=effects, priors={"P": prior}
    )
    names = "slope", "effect[CZP]", "effect[Etanercept]", "tau"
    agrees(result.fit(), dict(zip(names, expected, strict=False)), (0.05, 0))
    assert any("Abe2006" in warning for warning in result.warnings)


def test_psoriasis_agrees_with_multinma(reference):
    population = {"durnpso": 1.8135, "prevsys": 0.645, "bsa": 0.2909, "weight": 8.9369, "psa": 0.2148}
    result = counterprior.network(
        reference / "adjusted/psoriasis-arms.csv",
        patients=reference / "adjusted/psoriasis-patients.csv",
        covariates=list(population),
        interactions="class",
        population=population,
        likelihoods={"Random": "binomial(link='probit')", "Common": "binomial(link='probit', tau=0)"},
        **MULTINMA,
    )
    names = [f"effect[{name}]" for name in ("ETN", "IXE_Q2W", "IXE_Q4W", "SEC_150", "SEC_300")]
    names += ["slope[weight: TNF blocker]", "slope[weight: IL blocker]", "tau"]
    common = [
        (1.55, 0.08),
        (2.95, 0.09),
        (2.54, 0.08),
        (2.14, 0.11),
        (2.45, 0.12),
        (-0.17, 0.04),
        (-0.1, 0.03),
    ]
    random = [
        (1.56, 0.15),
        (2.98, 0.16),
        (2.57, 0.15),
        (2.12, 0.23),
        (2.42, 0.23),
        (-0.17, 0.03),
        (-0.1, 0.03),
        (0.19, 0.12),
    ]
    for likelihood, expected in {"Common": common, "Random": random}.items():
        agrees(result.fit(likelihood=likelihood), dict(zip(names, expected, strict=False)), (0.1, 0.005))


def test_pasi_agrees_with_multinma(reference):
    result = counterprior.network(
        reference / "adjusted/pasi.csv", categories=["PASI50", "PASI75", "PASI90"], **MULTINMA
    )
    drugs = (
        "Ciclosporin",
        "Efalizumab",
        "Etanercept 25 mg",
        "Etanercept 50 mg",
        "Fumaderm",
        "Infliximab",
        "Methotrexate",
    )
    names = [*(f"effect[{name}]" for name in drugs), "tau"]
    common = [(1.92, 0.34), (1.19, 0.06), (1.51, 0.09), (1.92, 0.1), (1.48, 0.49), (2.33, 0.27), (1.61, 0.44)]
    random = [
        (2.02, 0.42),
        (1.19, 0.18),
        (1.53, 0.24),
        (1.92, 0.27),
        (1.49, 0.6),
        (2.31, 0.37),
        (1.71, 0.63),
        (0.3, 0.21),
    ]
    cutpoints = {"cutpoints[PASI75]": (0.76, 0.03), "cutpoints[PASI90]": (1.56, 0.05)}
    for likelihood, expected in {"Common effect": common, "Ordinal": random}.items():
        agrees(
            result.fit(likelihood=likelihood),
            dict(zip(names, expected, strict=False)) | cutpoints,
            (0.1, 0.005),
        )


@pytest.mark.parametrize(
    ("published", "own", "message"),
    [
        ({"x": 185, "x_sd": 45}, {}, "same unit"),  # pounds beside kilograms
        ({"x_sd": 1.1}, {}, "standard error"),
        ({}, {"x": lambda table: table.x.where(table.index % 50 > 0, 999)}, "is 999 a code"),
        ({"treatment": ["PBO", "C"]}, {"treatment": ["Placebo", "B"] * 150}, "Spell it alike"),
        ({"treatment": ["A", "B_10"]}, {"treatment": ["A", "B 10"] * 150}, "Spell it alike"),
    ],
)
@pytest.mark.parametrize("continuous", [False, True])
def test_tables_that_disagree_are_stopped(arms, patients, published, own, message, continuous):
    arms, patients = arms.assign(x=84, x_sd=20), patients[:300].assign(x=lambda table: 90 + 22 * table.x)
    if continuous:
        arms = arms.drop(columns="events").assign(mean=[1, 2], sd=1)
        patients = patients.assign(y=patients.y + patients.x / 100)
    with pytest.raises(InputError, match=message):
        counterprior.network(
            arms.assign(**published), patients=patients.assign(**own), covariates="x", **QUICK
        )


def test_extrapolate_accepts_a_distant_population(arms, patients):
    far = arms.assign(x=3, x_sd=1, n=200, events=[150, 190])
    options = QUICK | {"patients": patients[:300], "covariates": "x"}
    with pytest.raises(Ambiguous, match="extrapolate=True"):
        counterprior.network(far, **options)
    assert counterprior.network(far, extrapolate=True, **options).fit().accuracy.reliable


def test_a_subgroup_is_one_however_each_table_spells_it(arms, patients):
    def effects(published, own):
        table = patients[:300].assign(group=np.where(patients.x[:300] > 0, *own))
        small = arms.assign(group=published, n=200, events=[50, 130])
        result = counterprior.network(small, patients=table, covariates="group", **QUICK)
        return result.table("posterior").set_index("quantity")["mean"].filter(like="effect").tolist()

    clean = effects("male", ("male", "female"))
    for published, own in ("M", ("male", "female")), ("Male", ("male", "female")), ("men", ("M", "F")):
        assert effects(published, own) == pytest.approx(clean)
    with pytest.raises(InputError, match="Spell one subgroup alike"):
        effects("Mod", ("Moderate", "Severe"))
