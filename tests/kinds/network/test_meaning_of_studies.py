"""A table of studies gives the answer that it means, or a question. The data are made up."""

import math

import numpy as np
import pytest
from scipy.special import expit, logit, ndtr, ndtri

import counterprior
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.layouts import read_studies

Z = ndtri(0.975)
FLAT = {"effects": "common", "priors": {"Flat": {"effect": "flat()"}}, "consistency": "none"}
# Events and patients on the drug, then on its control.
COUNTS = np.array([[70, 100, 50, 100], [66, 90, 44, 92], [80, 110, 60, 108], [150, 200, 104, 200]])


def log_odds_ratios(counts):
    a, n1, c, n2 = np.transpose(counts)
    return logit(a / n1) - logit(c / n2), np.sqrt(1 / a + 1 / (n1 - a) + 1 / c + 1 / (n2 - c))


Y, SE = log_odds_ratios(COUNTS)
POOLED, POOLED_SE = np.average(Y, weights=SE**-2), np.sum(SE**-2) ** -0.5


def table(headers, *columns):
    return {
        "study": list("ABCDEFGH")[: len(columns[0])],
        **dict(zip(headers.split(","), columns, strict=True)),
    }


def arms(treated, control, counts=COUNTS):
    return {
        "study": np.repeat(list("ABCDEFGH")[: len(counts)], 2),
        "treatment": [treated, control] * len(counts),
        "events": np.ravel(np.array(counts)[:, [0, 2]]),
        "n": np.ravel(np.array(counts)[:, [1, 3]]),
    }


def pooled(data, **options):
    return float(counterprior.meta(data, **(FLAT | options)).fit()["effect"].median)


def contrasts(data, **options):
    read = read_studies(data, **options)
    return [read.numbers(name, allow_missing=True)[1::2] for name in ("y", "se")]


def rows(result, name, **equal):
    return result.findings.rows(name, **equal)


def said(result):
    return " ".join(result.summary)


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "studies.csv").write_text(text, "utf-8")
        return tmp_path / "studies.csv"

    return saved


HARMFUL = [[30, 200, 10, 200], [31, 200, 11, 200], [32, 200, 12, 200]]


def test_a_harmful_drug_is_not_called_beneficial():
    result = counterprior.meta(arms("Drug", "Matching placebo", HARMFUL), measure="OR", better="lower")
    assert math.exp(result.fit()["effect"].median) == pytest.approx(3.20, abs=0.02)
    assert rows(result, "probability", title="Any benefit")[0]["probability"] == pytest.approx(
        0.006, abs=0.002
    )
    assert "Drug against Matching placebo" in said(result)


@pytest.mark.parametrize(
    "control",
    [
        "saline",
        "vehicle",
        "placebo tablet",
        "placebo + SOC",
        "best supportive care",
        "no aspirin",
        "observation",
        "obs",
        "standard",
        "conventional",
    ],
)
def test_a_plainly_named_control_is_the_reference(control):
    assert pooled(arms("Aspirin", control)) == pytest.approx(POOLED, abs=0.02)


@pytest.mark.parametrize("analyse", [counterprior.meta, counterprior.network])
def test_between_two_unmarked_arms_the_control_is_asked_for(analyse):
    for options in ({}, {"measure": "RD"}):
        with pytest.raises(Ambiguous, match=r'reference="Heparin".*reference="Warfarin"'):
            analyse(arms("Warfarin", "Heparin"), **options)
    for option in ("reference", "control"):
        fit = analyse(arms("Warfarin", "Heparin"), **FLAT, **{option: "warfarin"}).fit()
        assert fit["effect[Heparin]"].median == pytest.approx(-POOLED, abs=0.02)


def test_a_layout_fixes_the_control_unless_the_names_say_otherwise():
    assert pooled(table("treat1,treat2,TE,seTE", ["A"] * 4, ["B"] * 4, Y, SE)) == pytest.approx(POOLED)
    assert pooled(table("treat1,treat2,TE,seTE", ["Placebo"] * 4, ["B"] * 4, -Y, SE)) == pytest.approx(POOLED)
    with pytest.raises(Ambiguous, match="Which arm"):
        pooled(table("treat1,treat2,TE,seTE", list("AABB"), list("BBAA"), Y, SE))
    winbugs = table("t1,t2,r1,n1,r2,n2", [2] * 4, [1] * 4, *COUNTS.T)
    unnamed = dict(zip(["r[,2]", "n[,2]", "r[,1]", "n[,1]"], COUNTS.T, strict=True))
    for data in (winbugs, unnamed):
        assert pooled(data) == pytest.approx(POOLED, abs=0.02)


def test_bare_numbers_do_not_say_which_arm_is_the_control():
    numbered = table("r1,n1,r2,n2", *COUNTS.T)
    with pytest.raises(Ambiguous, match='reference="arm 2"'):
        pooled(numbered)
    assert pooled(numbered, reference="arm 2") == pytest.approx(POOLED, abs=0.02)
    assert pooled(numbered | {"OR": np.exp(-Y)}) == pytest.approx(-POOLED, abs=0.02)


def test_the_scale_is_read_from_the_limits():
    ratios = np.exp([Y, Y - Z * SE, Y + Z * SE])
    for data in (
        table("yi,ci.lb,ci.ub", *ratios),
        table("TE,lower,upper,seTE", *ratios, SE),
        table("logHR,lower,upper", Y, *ratios[1:]),
        table("HR,lower,upper,se", *ratios, SE * ratios[0]),
        table("HR,lower,upper,se", *np.exp([Y, Y - 2.5758 * SE, Y + 2.5758 * SE]), SE),
    ):
        np.testing.assert_allclose(contrasts(data, measure="HR"), [Y, SE])
    np.testing.assert_allclose(contrasts(table("OR,lower,upper", -Y, -Y - Z * SE, -Y + Z * SE)), [-Y, SE])
    logs = table("OR,lower,upper", *np.log(ratios))
    with pytest.raises(Ambiguous, match='--column "y = OR"'):
        contrasts(logs)
    np.testing.assert_allclose(contrasts(logs, columns={"y": "OR"}), [Y, SE])


def test_ratios_under_yi_are_pooled_as_ratios():
    ratios, se = np.array([0.8, 0.87, 0.74, 0.82, 0.79]), np.array([0.05, 0.07, 0.06, 0.05, 0.055])
    columns = ratios, ratios * np.exp(-Z * se), ratios * np.exp(Z * se)
    assert math.exp(pooled(table("yi,ci.lb,ci.ub", *columns), measure="HR")) == pytest.approx(0.80, abs=0.005)
    rounded = table("yi,ci.lb,ci.ub", *np.round(columns, 2))
    with pytest.raises(Ambiguous, match=r'columns={"estimate": "yi"}'):
        pooled(rounded, measure="HR")
    settled = pooled(rounded, measure="HR", columns={"estimate": "yi"})
    assert math.exp(settled) == pytest.approx(0.80, abs=0.005)


def test_counts_show_what_the_estimates_beside_them_are():
    both = table("ai,n1i,ci,n2i,yi,vi", *COUNTS.T, Y, SE**2)
    assert math.exp(pooled(both, measure="RR")) == pytest.approx(1.42, abs=0.02)
    assert read_studies(both).measure == "OR"
    assert pooled(both | {"yi": np.exp(Y)}) == pytest.approx(POOLED, abs=0.02)
    risk_ratios = COUNTS[:, 0] / COUNTS[:, 1] / (COUNTS[:, 2] / COUNTS[:, 3])
    assert read_studies(table("ai,n1i,ci,n2i,estimate", *COUNTS.T, risk_ratios.round(2))).measure == "RR"
    adjusted = Y + np.array([0.1, -0.15, 0.2, -0.1])
    np.testing.assert_allclose(contrasts(both | {"yi": adjusted}, measure="OR"), [adjusted, SE])
    hazards = np.exp([Y / 2, Y / 2 - Z * SE, Y / 2 + Z * SE])
    np.testing.assert_allclose(
        contrasts(table("ai,n1i,ci,n2i,HR,lower,upper", *COUNTS.T, *hazards)), [Y / 2, SE]
    )


def test_a_forest_plot_names_its_measure_and_shows_its_sign():
    def plot(header, y):
        limits = zip(*np.exp([y, y - Z * SE, y + Z * SE]), strict=True)
        texts = [f"{ratio:.2f} [{lower:.2f}, {upper:.2f}]" for ratio, lower, upper in limits]
        return table("ai,n1i,ci,n2i", *COUNTS.T) | {header: texts}

    log_risk_ratios = np.log(COUNTS[:, 0] / COUNTS[:, 1] / (COUNTS[:, 2] / COUNTS[:, 3]))
    read = read_studies(plot("Risk Ratio M-H, Fixed, 95% CI", log_risk_ratios))
    assert (read.measure, read.has("y")) == ("RR", False)
    np.testing.assert_allclose(contrasts(plot("HR (95% CI)", Y / 2)), [Y / 2, SE], atol=0.01)
    with pytest.raises(Ambiguous, match="opposite sign"):
        read_studies(plot("OR (95% CI)", -Y))


def test_one_negative_number_under_a_plain_header_shows_logarithms():
    np.testing.assert_allclose(
        contrasts(table("effect,se", [0.3, -0.1], [0.2, 0.2]), measure="OR")[0], [0.3, -0.1]
    )


def test_a_dummy_has_no_effect_and_rival_controls_are_asked_about():
    names = ["A + Sham", "A + B", "B"]
    data = table("treatment,comparator,y,se", names, ["Sham"] * 3, [1, 3, 2], [0.1] * 3)
    fit = counterprior.network(data, components=True, **FLAT).fit()
    assert ("component[Sham]" in fit, fit["component[A]"].mean) == (False, pytest.approx(1))
    with pytest.raises(Ambiguous, match=r'reference="Placebo".*reference="Sham"'):
        counterprior.network(data | {"comparator": ["Sham", "Placebo", "Sham"]}, components=True)


def test_rounded_tables_that_agree_with_themselves_are_not_asked_about():
    rng = np.random.default_rng(0)
    for _ in range(40):
        sizes = rng.integers(40, 300, (rng.integers(1, 7), 2))
        events = rng.binomial(sizes, [0.2, 0.3]) + 1
        counts = np.column_stack([events[:, 0], sizes[:, 0], events[:, 1], sizes[:, 1]])
        y, se = log_odds_ratios(counts)
        adjusted = y + rng.normal(0, 0.2 * se)
        ratios = np.exp([adjusted, adjusted - Z * se, adjusted + Z * se]).round(2)
        assert read_studies(table("ai,n1i,ci,n2i,HR,lower,upper", *counts.T, *ratios)).measure == "HR"
        logs = table("logOR,se,OR,lower,upper", adjusted.round(2), se.round(2), *ratios)
        np.testing.assert_allclose(contrasts(logs), [adjusted, se], atol=0.005)


def test_log_ratios_beside_very_wide_limits_stay_logarithms():
    data = table("yi,se,lower,upper", [0.62, 1.27], [1.65, 1.65], [0.07, 0.14], [47.14, 90.59])
    np.testing.assert_allclose(contrasts(data, measure="OR")[0], [0.62, 1.27])


def test_means_show_whether_their_difference_is_standardised():
    means = table("m1i,sd1i,n1i,m2i,sd2i,n2i", [10, 12], [4, 5], [50, 50], [8, 8], [4, 5], [50, 50])
    both = means | {"yi": [0.496, 0.794], "vi": [0.041, 0.043]}
    assert read_studies(both).measure == "SMD"
    assert pooled(both, measure="MD") == pytest.approx(np.average([2, 4], weights=[1 / 0.64, 1]), abs=1e-4)


def long_contrasts(y):
    empty = np.full(len(y), np.nan)
    return {"diff": np.ravel([y, empty], "F"), "se": np.ravel([SE, empty], "F")}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (table("ai,n1i,ci,n2i,yi,vi", *COUNTS.T, -Y, SE**2), "opposite sign"),
        (table("ai,n1i,ci,n2i,yi,vi", *COUNTS.T, Y * [1, 1, -1, 1], SE**2), "row 3.*opposite sign"),
        (table("ai,n1i,ci,n2i,yi,vi", *COUNTS.T, -0.7 * Y, SE**2), "points the other way"),
        (table("ai,n1i,ci,n2i,OR", *COUNTS.T, np.exp(-Y).round(2)), "opposite sign"),
        (table("ai,n1i,ci,n2i,RR", *COUNTS.T, np.exp(Y)), "holds the odds ratio, not the risk ratio"),
        (
            table("treat1,treat2,r1,n1,r2,n2,TE,seTE", ["A"] * 4, ["B"] * 4, *COUNTS.T, -Y, SE),
            "opposite sign",
        ),
        (arms("Drug", "Placebo") | long_contrasts(-Y), "opposite sign"),
        (table("y,se,lower,upper", Y, SE**2, Y - Z * SE, Y + Z * SE), 'do not agree with "se"'),
        (table("y,se,OR", Y / math.log(10), SE, np.exp(Y)), "not the natural logarithm"),
        (table("ai,bi,n1i,ci,n2i", [4], [100], [123], [11], [139]), "add up to 104"),
        (arms("Drug", "Placebo") | {"%": [70, 50, 73, 48, 37, 56, 75, 52]}, "do not give the 37"),
        (arms("Drug", "Placebo") | {"study": list("AAAABBBB")}, "every treatment more than once"),
        (table("RD,se", [-0.5, -0.2], [0.4, 0.3]), "proportions or percentage points"),
    ],
    ids=range(13),
)
def test_what_a_table_says_twice_must_agree(data, message):
    with pytest.raises(InputError, match=message):
        counterprior.meta(data)


def test_risk_differences_in_percentage_points():
    np.testing.assert_allclose(contrasts(table("RD,se", [-5, -2], [2, 3])), [[-0.05, -0.02], [0.02, 0.03]])
    np.testing.assert_allclose(contrasts(table("RD (%),se", [-0.5], [0.4])), [[-0.005], [0.004]])
    np.testing.assert_allclose(contrasts(table("RD,se", [-0.05], [0.04])), [[-0.05], [0.04]])


THREE_ARMS = {
    "treat1": ["A", "B", "A"],
    "treat2": ["Placebo", "Placebo", "B"],
    "TE": [-0.35, -0.2, -0.15],
    "seTE": [0.2] * 3,
}


@pytest.mark.parametrize("header", ["id", "ref", "paper", "NCT", "Trial no."])
def test_a_three_arm_trial_is_one_study_under_any_identifier(header):
    fit = counterprior.network(
        {"ID": [1, 2, 3]} | THREE_ARMS | {header.replace("id", "ID"): [7] * 3}, **FLAT
    ).fit()
    assert fit["effect[A]"].interval(0.95) == pytest.approx((-0.35 - Z * 0.2, -0.35 + Z * 0.2), abs=1e-6)


def test_pairs_with_no_study_are_asked_about():
    data = THREE_ARMS | {"where": ["Leeds"] * 3}
    with pytest.raises(Ambiguous, match=r'columns={"study": "where"}'):
        counterprior.network(data)
    fit = counterprior.network(data, columns={"study": "where"}, **FLAT).fit()
    assert fit["effect[A]"].sd == pytest.approx(0.2)


REVMAN = (
    "Comparison Number,Outcome Number,Name,Data Type,Effect Measure,Study Confidence Interval,"
    "Swap event and non-event,Events 1,Total 1,Events 2,Total 2,Effect Estimate,SE,CI Start,CI End,"
    "Group Label 1,Group Label 2\n1,0,Drug against control,,,,,,,,,,,,,,\n"
)
AT_99 = REVMAN + (
    "1,1,Death,IV,Hazard Ratio,99%,,0,900,0,900,0.861,,0.748,0.992,Drug,Control\n"
    "1,1,Alder,,,,,0,300,0,300,0.75,0.2,0.44805,1.25544,,\n"
    "1,1,Birch,,,,,0,300,0,300,0.85,0.12,0.62399,1.15787,,\n"
    "1,1,Cedar,,,,,0,300,0,300,0.9,0.1,0.69563,1.16442,,\n"
)
SWAPPED = REVMAN + (
    "1,1,Survival,DIC,OR,,true,105,900,145,900,1.454,,1.11,1.91,Drug,Control\n"
    "1,1,Alder,,,,,30,300,45,300,1.58824,0.25136,0.97041,2.59941,,\n"
    "1,1,Birch,,,,,35,300,50,300,1.51429,0.23737,0.95094,2.41136,,\n"
    "1,1,Cedar,,,,,40,300,50,300,1.30000,0.22988,0.82844,2.03997,,\n"
)


def test_revman_settings_are_followed(saved):
    for text in (AT_99, AT_99.replace("99%", ""), AT_99.replace(",SE,", ",Unused,")):
        np.testing.assert_allclose(contrasts(saved(text))[1], [0.2, 0.12, 0.1], atol=1e-4)
    for text in (SWAPPED, SWAPPED.replace("\n1,0,", "\n1,0.0,")):
        assert math.exp(pooled(saved(text))) == pytest.approx(1.45, abs=0.01)
    assert math.exp(
        pooled(saved(SWAPPED.replace("Drug,Control", "Placebo,Drug")), reference="Placebo")
    ) == pytest.approx(0.69, abs=0.01)
    with pytest.raises(Ambiguous, match="opposite sign"):
        pooled(saved(SWAPPED.replace("true", "")))


NETWORK = table("treatment,comparator,y,se", list("BCC"), list("AAB"), [0.05, 0.3, 0.25], [0.05, 0.1, 0.1])


@pytest.mark.parametrize(
    "options",
    [
        {"margin": 1.3},
        {"meaningful": 0.8},
        {"priors": {"Hopeful": {"effect": "normal(-0.3, 0.2)"}}},
        {"priors": {"Close": {"effect[B]": "normal(0, 0.1)"}}},
        {"conclusion": "ratio['B'] < 1"},
    ],
    ids=str,
)
def test_a_network_asks_for_its_reference_only_where_something_rests_on_it(options):
    given = FLAT | {"measure": "HR", "better": "lower"}
    for order in (slice(None), slice(None, None, -1)):
        result = counterprior.network({name: cells[order] for name, cells in NETWORK.items()}, **given)
        assert rows(result, "treatments", reference=True)[0]["treatment"] == "A"
    with pytest.raises(Ambiguous, match='reference="A"'):
        counterprior.network(NETWORK, **(given | options))
    counterprior.network(NETWORK, reference="A", **(given | options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"components": True}, "components is for a network"),
        ({"sheet": "Deaths"}, "chooses in a workbook"),
        ({"interactions": "specific"}, "needs covariates"),
        ({"population": {"age": 60}}, "not a covariate"),
        ({"baseline_on": "first"}, "analysed as contrasts"),
        ({"baseline_risk": 0.2, "measure": "MD"}, "not a mean difference"),
        ({"baseline_risk": 0.2, "measure": None}, "needs to know the measure"),
        ({"margin": 1.3, "better": "lower", "measure": None}, "log ratios or differences"),
        ({"meaningful": 0.8}, "Which way is better"),
    ],
    ids=range(9),
)
def test_an_option_has_an_effect_or_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        counterprior.meta(table("yi,se", Y, SE), **({"measure": "OR"} | options))


def test_a_target_has_a_probability_for_one_comparison_only():
    options = FLAT | {"measure": "OR", "better": "higher", "target": 2}
    found = rows(counterprior.meta(table("yi,se", Y, SE), **options), "probability", statement="ratio > 2")
    assert found[0]["probability"] == pytest.approx(ndtr((POOLED - math.log(2)) / POOLED_SE))
    with pytest.raises(InputError, match="give meaningful"):
        counterprior.network(NETWORK, **options)


def test_a_baseline_risk_gives_absolute_effects():
    data = arms("Drug", "Placebo", [[12, 100, 20, 100], [22, 150, 30, 150]])
    result = counterprior.meta(data, better="lower", baseline_risk=0.2)
    row = rows(result, "absolute")[0]
    assert row["median"] == pytest.approx(-0.066, abs=0.001)
    limits = expit(logit(0.2) + np.array(result.fit()["effect"].interval(0.95))) - 0.2
    assert [row["lower"], row["upper"]] == pytest.approx(limits)
    assert "the risk on Drug is 13.4%" in said(result)


def test_a_margin_makes_non_inferiority_the_conclusion():
    result = counterprior.meta(
        table("y,se", [0.1, 0.1], [0.1, 0.1]),
        measure="HR",
        better="lower",
        margin=1.25,
        effects="common",
        priors={"Doubtful": "normal(0, width)"},
        dials={"width": {"value": 100, "from": 0.02, "to": 100}},
    )
    chance = rows(result, "probability", title="Non-inferiority")[0]["probability"]
    assert chance == pytest.approx(ndtr((math.log(1.25) - 0.1) * 200**0.5), abs=1e-5)
    precision = 200 + rows(result, "tipping")[0]["value"] ** -2
    assert (math.log(1.25) - 20 / precision) * precision**0.5 == pytest.approx(Z, abs=0.01)


def test_each_treatment_of_a_network_has_its_probability_of_non_inferiority():
    names = ["B", "Crohn's diet", "D"]
    data = table("treatment,comparator,y,se", names, ["A"] * 3, [0, 0.15, 0.6], [0.05, 0.1, 0.1])
    priors = {"Flat": "flat()", "Near": "normal(0, 0.1)"}
    result = counterprior.network(
        data, measure="HR", better="lower", margin=1.3, **(FLAT | {"priors": priors})
    )
    chances = [row["probability"] for row in rows(result, "probability", prior="Flat")]
    assert chances == pytest.approx(ndtr((math.log(1.3) - np.array(data["y"])) / data["se"]), abs=1e-6)
    assert (
        "non-inferiority to A is shown for B (>99.9%); it is not shown for Crohn's diet (87%) and D"
        in said(result)
    )
    assert """the answer for Crohn's diet changes under the prior "Near".""" in said(result)
    assert sum("non-inferiority" in sentence for sentence in result.findings.summary) == 1
    with pytest.raises(InputError, match="risk difference"):
        counterprior.network(data, measure="RD", better="lower", margin=5)


def layouts(first, second, counts):
    """The same studies, of `first` against `second`, in each layout that names its arms."""
    (y, se), k = log_odds_ratios(counts), len(counts)
    names, empty = ([first] * k, [second] * k), np.full(k, np.nan)
    long = arms(first, second, counts)
    yield long
    yield {name: long[name] for name in ("study", "treatment")} | {
        "diff": np.ravel([y, empty], "F"),
        "se": np.ravel([se, empty], "F"),
    }
    yield table("treat1,treat2,TE,seTE", *names, y, se)
    yield table("treat1,treat2,event1,n1,event2,n2", *names, *counts.T)
    yield table("treat1,treat2,event1,n1,event2,n2,TE,seTE", *names, *counts.T, y, se)
    yield table("treatment,comparator,OR,lower,upper", *names, *np.exp([y, y - Z * se, y + Z * se]))
    yield table("T.1,T.2,R.1,N.1,R.2,N.2", *names, *counts.T)


@pytest.mark.parametrize("seed", range(2))
def test_renaming_reordering_and_swapping_never_reverse_the_answer(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(150, 400, (3, 2))
    events = rng.binomial(sizes, rng.permutation([0.2, 0.35]))
    counts = np.column_stack([events[:, 0], sizes[:, 0], events[:, 1], sizes[:, 1]])
    swapped, (y, se) = counts[:, [2, 3, 0, 1]], log_odds_ratios(counts)
    truth = np.average(y, weights=se**-2)

    def shuffled(data):
        order = rng.permutation(len(data["study"]))
        return {name: np.array(cells)[order] for name, cells in data.items()}

    for data in (*layouts("Zeta", "Sham", counts), *layouts("Usual care", "Alpha", swapped)):
        if "comparator" in data and data["comparator"][0] == "Alpha":
            with pytest.raises(Ambiguous, match="The headers say"):
                pooled(shuffled(data), measure="OR")
        else:
            assert pooled(shuffled(data), measure="OR") == pytest.approx(truth, abs=0.02)
    for data in (*layouts("Zeta", "Alpha", counts), *layouts("Alpha", "Zeta", swapped)):
        if {"diff", "TE", "comparator"}.isdisjoint(data):
            with pytest.raises(Ambiguous, match="Which arm"):
                pooled(shuffled(data), measure="OR")
        else:
            fit = counterprior.meta(shuffled(data), measure="OR", **FLAT).fit()
            assert fit["effect[Zeta vs Alpha]"].median == pytest.approx(truth, abs=0.02)
            first = data.get("treatment", data.get("treat1"))[0]
            assert fit["effect"].median == pytest.approx(truth if first == "Zeta" else -truth, abs=0.02)
    for headers in ("ai,n1i,ci,n2i", "event.e,n.e,event.c,n.c", "Events 1,Total 1,Events 2,Total 2"):
        assert pooled(shuffled(table(headers, *counts.T))) == pytest.approx(truth, abs=0.02)
        assert pooled(shuffled(table(headers, *swapped.T))) == pytest.approx(-truth, abs=0.02)


def test_a_stored_result_keeps_all_that_settled_the_meaning(saved, tmp_path):
    sources = [
        *layouts("Zeta", "Sham", COUNTS),
        {"ID": [1, 2, 3], "paper": [7] * 3} | THREE_ARMS,
        table("r1,n1,r2,n2,OR", *COUNTS.T, np.exp(-Y)),
        table("yi,ci.lb,ci.ub", *np.exp([Y, Y - Z * SE, Y + Z * SE])),
        AT_99.replace(",SE,", ",Unused,"),
        SWAPPED.replace("Drug,Control", "No drug,Drug"),
    ]
    for source in sources:
        result = counterprior.network(saved(source) if isinstance(source, str) else source, **FLAT)
        result.save(tmp_path / "result.json")
        assert rows(counterprior.run(tmp_path / "result.json"), "league") == rows(result, "league")
