"""Any kind of evidence gets a decision between its arms by naming their family of quantities."""

import pytest
from scipy import stats

import counterprior
from counterprior import InputError, registry
from counterprior.analysis.evidence import Evidence, Keys
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec
from counterprior.commands.kind import Kind
from counterprior.distributions import Normal
from counterprior.models.base import IndependentFit
from counterprior.priors.context import Context
from counterprior.stages.decision.protocols import DefaultDecision


class KnownPosterior:
    def fit(self, priors):
        return IndependentFit({"rmst[Old]": Normal(10, 3), "rmst[New]": Normal(12, 4)})

    prior_fit = fit


class TwoCurves(Evidence):
    title = "Two curves"
    parameters = ("rmst",)

    def context(self, parameter):
        return Context(parameter)

    def default_community(self):
        return {"Weak": PriorSpec(on={"rmst": "normal(10, 10)"})}

    def default_likelihoods(self):
        return {"Normal": LikelihoodSpec(model="normal()")}

    def model(self, likelihood):
        return KnownPosterior()

    def describe(self, findings):
        pass

    def default_decision(self):
        return DefaultDecision("rmst")


CURVES = Kind(Keys, TwoCurves)


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setitem(registry.KINDS, "curves", registry.Entry(f"{__name__}:CURVES", "Compare curves."))
    document = {"evidence": {"kind": "curves"}, "checks": {"run": False}}
    return lambda **tables: counterprior.run(document | tables).findings


@pytest.mark.parametrize(("better", "winner"), [("higher", "New"), ("lower", "Old")])
def test_the_arms_are_the_actions_once_the_direction_is_known(run, better, winner):
    (row,) = run(question={"better": better}).rows("winners")
    assert row["winner"] == winner
    assert row["margin"] == pytest.approx(2, abs=1e-3)
    assert row["p_best"] == pytest.approx(stats.norm.cdf(2 / 5), abs=2e-3)


def test_with_no_direction_there_is_no_decision(run):
    assert "decision" not in run().tables


def test_rules_for_stages_are_refused_where_nothing_would_apply_them(run):
    with pytest.raises(InputError, match=r"decision\.stages"):
        run(question={"better": "higher"}, decision={"stages": {"drop_below": 0.1}})
