"""Network and pairwise meta-analysis, beside JAGS with its glm module and PyMC with nutpie.

A peer's time is that of its sampling alone, scaled to an effective sample of 4,000 for its slowest effect
or τ, or to ours where that is smaller. A peer that is not installed is replaced by its time as
measured once on the development machine.
Data, from the R package metadat: Linde et al. 2015, Ann Fam Med 13:69 (depression); Colditz et al. 1994,
JAMA 271:698 (BCG).
"""

import shutil
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import Comparison, best_time, run_process
from scipy.special import expit

import counterprior
from counterprior.distributions import HalfNormal, Normal, Uniform
from counterprior.errors import NotAvailable
from counterprior.inputs.layouts import read_studies
from counterprior.inputs.table import read_table
from counterprior.models.network import consistency
from counterprior.models.network.design import Specification
from counterprior.models.network.model import NetworkModel, pairwise
from counterprior.models.network.reading import arm_table, read_trials
from counterprior.numerics.convergence import diagnose
from counterprior.stages.estimates import summarise

DATA = Path(__file__).with_name("data")
# The file, the upper limit of τ's uniform prior, and the stated CPU seconds of JAGS and of the faster peer.
NETWORKS = {
    "smoking": (Path(counterprior.__file__).parent / "examples" / "smoking" / "arms.csv", 5, 4.0, 1.7),
    "depression": (DATA / "depression.csv", 2, 17.0, 3.7),
}
BAYESMETA_SECONDS = 7.5
EFFECTIVE = 4000

JAGS_MODEL = """model {
  for (s in 1:studies) { mu[s] ~ dnorm(0, 0.0001) }
  for (a in 1:arms) {
    u[a] ~ dnorm(0, PRECISION)
    logit(p[a]) <- mu[study[a]] + d[treatment[a]] - d[treatment[first[a]]] + SCALE * (u[a] - u[first[a]])
    events[a] ~ dbin(p[a], n[a])
  }
  d[1] <- 0
  for (t in 2:treatments) { d[t] ~ dnorm(0, 0.0001) }
  tau ~ dunif(0, upper)
}"""


# Which of these mixes better depends on the network, so JAGS gets both.
JAGS_FORMS = [
    JAGS_MODEL.replace("PRECISION", precision).replace("SCALE", scale)
    for precision, scale in (("2 / (tau * tau)", "1"), ("2", "tau"))
]


def jags_seconds(text, model, upper, iterations=10_000):
    trials, arms = model.trials, model.design.arms
    data = {
        "study": trials.study + 1,
        "treatment": np.argsort([model.design.reference, *model.design.others])[trials.treatment] + 1,
        "first": arms.first[trials.study] + 1,
        "events": trials.outcome.events,
        "n": trials.outcome.n,
        "studies": [len(trials.studies)],
        "arms": [len(trials.study)],
        "treatments": [len(trials.treatments)],
        "upper": [upper],
    }
    start = "load glm\nmodel in model.bug\ndata in data.R\ncompile\nparameters in start.R\ninitialize\nupdate 1000\n"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.bug").write_text(text)
        (folder / "data.R").write_text(
            "".join(f"{key} <- c({', '.join(str(int(v)) for v in values)})\n" for key, values in data.items())
        )
        (folder / "start.R").write_text(
            'tau <- 0.5\n".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- 1\n'
        )
        (folder / "warm.cmd").write_text(start + "exit\n")
        (folder / "run.cmd").write_text(
            start + f"monitor d\nmonitor tau\nupdate {iterations}\ncoda *\nexit\n"
        )
        warm, whole = (
            run_process("jags", name, repeats=1, cwd=folder).cpu for name in ("warm.cmd", "run.cmd")
        )
        draws = np.loadtxt(folder / "CODAchain1.txt")[:, 1].reshape(-1, 1, iterations)
    return (whole - warm) * EFFECTIVE / diagnose(draws[draws.std(axis=(1, 2)) > 0]).ess_bulk.min()


def nutpie_seconds(model, upper):
    import nutpie
    import pymc as pm

    trials, first = model.trials, model.design.arms.first[model.trials.study]
    with pm.Model() as peer:
        d, tau = pm.Normal("d", 0, 100, shape=model.network.size), pm.Uniform("tau", 0, upper)
        own = model.design.matrix @ d + tau * pm.Normal("u", 0, 0.5**0.5, shape=len(first))
        eta = pm.Normal("mu", 0, 100, shape=len(trials.studies))[trials.study] + own - own[first]
        pm.Binomial(
            "events", trials.outcome.n.astype(int), logit_p=eta, observed=trials.outcome.events.astype(int)
        )
    compiled, start = nutpie.compile_pymc_model(peer), time.process_time()
    posterior = nutpie.sample(compiled, draws=4000, chains=2, cores=1, seed=1, progress_bar=False).posterior
    seconds = time.process_time() - start
    draws = np.concatenate([np.moveaxis(posterior["d"].values, -1, 0), [posterior["tau"].values]])
    return seconds * EFFECTIVE / diagnose(draws).ess_bulk.min()


def fresh(trials):
    return NetworkModel(trials, Specification(baseline_on="first", ratio=True))


def read(path):
    return read_trials(arm_table(read_studies(path), None), "binomial")


def best_jags_seconds(path, upper):
    """None without JAGS."""
    if not shutil.which("jags"):
        return None
    return min(jags_seconds(text, fresh(read(path)), upper) for text in JAGS_FORMS)


def one_network(name, path, upper, stated_jags, stated_faster):
    trials = read(path)
    priors = {"effect": Normal(0, 100), "baseline": Normal(0, 100), "tau": Uniform(0, upper)}
    has_jags, has_nutpie = bool(shutil.which("jags")), bool(find_spec("nutpie"))
    jags = best_jags_seconds(path, upper) or stated_jags
    nuts = nutpie_seconds(fresh(trials), upper) if has_nutpie else stated_faster
    faster, peer, measured = min((jags, "JAGS", has_jags), (nuts, "PyMC with nutpie", has_nutpie))

    def fit():
        model = fresh(trials)
        return summarise(model.fit(priors).marginals([*model.design.parameters, "tau"]), 0.95)

    yield Comparison(
        f"One random-effects fit, {name}", best_time(fit), peer, faster, faster=10, stated=not measured
    )

    def refit():
        model = fresh(trials)
        refits = [consistency.node_split(model, priors, *pair) for pair in consistency.splittable(model)]
        left_out = consistency.LeaveOneOut(model, priors)
        for study in range(len(trials.studies)):
            with suppress(NotAvailable):  # the only study of a treatment
                refits.append(left_out.predictions(study)[0])
        return refits

    # Equal work: the peer is charged only for the precision that each of our refits reaches.
    worth = [min(EFFECTIVE, max(each.accuracy.error, 1e-9) ** -2) for each in refit()]
    task = f"{len(worth)} node-splits and leave-one-out refits, {name}"
    peer = f"{peer}, scaled from one fit to our {np.mean(worth):,.0f} effective draws a refit"
    theirs = sum(worth) / EFFECTIVE * faster
    yield Comparison(task, best_time(refit, 2), peer, theirs, faster=10, stated=not measured)


def simulated(path, studies, treatments):
    """A network in which about one study in seven has three arms."""
    rng = np.random.default_rng(0)
    effects, lines = rng.normal(0, 0.4, treatments), ["study,treatment,events,n"]
    for study in range(studies):
        arms = (
            [0, study + 1]
            if study < treatments - 1
            else rng.choice(treatments, 2 + (rng.random() < 0.15), replace=False)
        )
        n = rng.integers(40, 400, len(arms))
        events = rng.binomial(n, expit(rng.normal(-1.5, 0.7) + effects[arms] + rng.normal(0, 0.2, len(arms))))
        lines += [f"S{study},T{arm},{count},{size}" for arm, count, size in zip(arms, events, n, strict=True)]
    path.write_text("\n".join(lines))
    return path


def measure():
    for name, settings in NETWORKS.items():
        yield from one_network(name, *settings)

    table = read_table(DATA / "bcg.csv")
    y, se = table.numbers("y"), table.numbers("se")

    def meta():
        model = pairwise(y, se)
        fit = model.fit({"effect": Normal(0, 4), "tau": HalfNormal(0.5)})
        return summarise(fit.marginals([*fit.names, *model.design.study_effects]), 0.95)

    yield Comparison(
        "Pairwise fit and all summaries, 13 studies",
        best_time(meta),
        "bayesmeta",
        BAYESMETA_SECONDS,
        faster=200,
        stated=True,
    )

    priors = {"effect": Normal(0, 10), "baseline": Normal(0, 10), "tau": HalfNormal(1)}
    with tempfile.TemporaryDirectory() as scratch:
        paths = [simulated(Path(scratch, f"{studies}.csv"), studies, 50) for studies in (500, 2000)]
        every = [read(path) for path in paths]
        fewer, more = (best_time(lambda trials=trials: fresh(trials).fit(priors), 1) for trials in every)
        yield Comparison("One fit, 2,000 studies of 50 treatments", more, "500 studies", fewer, within=5)
