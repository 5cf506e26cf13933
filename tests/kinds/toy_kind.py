"""A whole kind of evidence in one module: events counted over some days."""

from typing import Annotated

import numpy as np
from pydantic import Field

from counterprior.analysis.evidence import Evidence, Keys
from counterprior.analysis.likelihoods import require_suited
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec
from counterprior.commands.kind import Kind
from counterprior.distributions.base import POSITIVE
from counterprior.findings import Label, Table
from counterprior.findings.table import CASE, counts, probabilities, texts
from counterprior.models.observed import Poisson
from counterprior.models.single_arm import SingleArm
from counterprior.options import Option
from counterprior.priors.context import Context

EVIDENCE = Table("evidence", "What was read", texts(read_as="Read as"), counts(falls="Falls", days="Days"))
QUIET = Table("quiet_days", "The chance of a day without a fall", CASE, probabilities(chance="Quiet day"))


class FallsKeys(Keys):
    """Estimate how often patients fall on a ward."""

    falls: Annotated[int, Field(ge=0), Option("The falls that were counted.", positional=True)]
    days: Annotated[int, Field(gt=0), Option("The days of counting.")] = 30


class Falls(Evidence):
    title = "Falls on a ward"
    parameters = ("rate",)

    def context(self, parameter):
        return Context(parameter, support=POSITIVE)

    def labels(self):
        return {"rate": Label("Falls a day")}

    def default_community(self):
        return {
            "Weak": PriorSpec(on={"rate": "gamma(1, 1)"}),
            "Hopeful": PriorSpec(on={"rate": "gamma(2, 40)"}),
        }

    def default_likelihoods(self):
        return {"Poisson": LikelihoodSpec(model="poisson()")}

    def model(self, likelihood):
        require_suited(likelihood, {"poisson": ()}, "counts of falls")
        return SingleArm(Poisson(self.keys.falls, self.keys.days))

    def describe(self, findings):
        findings.add(EVIDENCE, [{"read_as": f"{self.keys.falls} falls", **self.keys.model_dump()}])


def add_quiet_days(sweep, findings):
    for case in sweep.cases:
        findings.add(QUIET, [{**case.tag, "chance": case.fit["rate"].expect(lambda rate: np.exp(-rate))}])


FALLS = Kind(FallsKeys, Falls, stages=[add_quiet_days], tables=[EVIDENCE, QUIET])
