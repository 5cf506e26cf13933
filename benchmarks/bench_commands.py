"""Every job through the command line, Python and the app, with and without a report, on simulated inputs.

The large input of each job is ten times its usual one.
"""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from app_client import running_app
from harness import COMMAND, best_time, run_process

EXAMPLES = Path(__file__).resolve().parents[1] / "src/counterprior/examples"
RESULT = "HR 0.82 (95% CI 0.69-0.97)"


@dataclass(frozen=True)
class Job:
    """`command` takes `source` and `options` as the Python function of the same name does."""

    command: str
    size: str
    source: object
    options: tuple = ()

    def arguments(self):
        return [
            COMMAND,
            self.command,
            self.source,
            *(word for key, value in self.options for word in (f"--{key.replace('_', '-')}", value)),
        ]

    def call(self):
        import counterprior

        return getattr(counterprior, self.command.replace("-", "_"))(self.source, **dict(self.options))

    def in_app(self, app):
        """The seconds to the first numbers, and to the report; None if the app has no page for the job."""
        from counterprior.registry import FORMS

        if self.command not in FORMS:
            return None, None
        values, files = {key: str(value) for key, value in self.options}, {"data": self.source}
        if self.command == "trial":
            values, files = values | {"result": self.source}, {}
        first, result = app.timed("run", self.command, values, files=files)
        return first, first + app.report_seconds(result)


def write(path, header, rows):
    with path.open("w") as stream:
        print(header, file=stream)
        stream.writelines(",".join(map(str, row)) + "\n" for row in rows)
    return path


def studies(path, count, treatments, rng):
    effects, rows = np.append(0, rng.normal(-0.3, 0.3, treatments - 1)), []
    for study in range(count):
        # The first studies join every treatment to the control.
        arms = (0, study + 1) if study < treatments - 1 else rng.choice(treatments, 2, replace=False)
        baseline, n = rng.normal(-1.2, 0.5), rng.integers(30, 400)
        for arm in sorted(arms):
            risk = 1 / (1 + np.exp(-baseline - effects[arm] - rng.normal(0, 0.15)))
            rows.append((f"Study {study}", f"Drug {arm}" if arm else "Placebo", rng.binomial(n, risk), n))
    return write(path, "study,treatment,events,n", rows)


def patients(path, count, rng):
    arms = np.arange(count) % 4
    return write(
        path,
        "arm,y",
        zip(
            np.array(["Control", "A", "B", "C"])[arms],
            (0.1 * arms + rng.standard_t(6, count)).round(3),
            strict=True,
        ),
    )


def adjusted_trial(path, count, rng):
    treated, age, score = (
        np.arange(count) % 2,
        rng.normal(62, 11, count).round(),
        rng.normal(size=count).round(2),
    )
    site = rng.integers(0, 8, count)
    odds = -1 - 0.4 * treated + 0.02 * (age - 62) + 0.5 * score + rng.normal(0, 0.3, 8)[site]
    died = (rng.logistic(size=count) < odds).astype(int)
    rows = zip(np.array(["Placebo", "Drug"])[treated], age, score, site, died, strict=True)
    return write(path, "arm,age,score,site,died", rows)


def follow_up(path, count, rng):
    treated = np.arange(count) % 2
    death, censored = rng.weibull(1.2, count) * 5 * np.exp(0.25 * treated), rng.uniform(2, 7, count)
    years, died = np.minimum(death, censored).round(3) + 0.001, (death < censored).astype(int)
    return write(
        path, "arm,years,died", zip(np.array(["Placebo", "Drug"])[treated], years, died, strict=True)
    )


def simulations(path, count, inputs, rng):
    x = rng.normal(size=(count, inputs))
    cost, qalys = 9000 + 600 * x[:, 0], 6 + 0.3 * x[:, 1]
    gain = 0.2 + 0.1 * x[:, 2] + 0.04 * x[:, 3] * x[:, 1] + 0.01 * x[:, 4:].sum(axis=1)
    values = np.column_stack([x, cost, qalys, cost + 3500 + 500 * x[:, 3], qalys + gain]).round(5)
    names = [
        *(f"input_{index}" for index in range(inputs)),
        "Cost Usual care,QALYs Usual care,Cost Drug,QALYs Drug",
    ]
    return write(path, ",".join(names), values)


def draws(path, variables, rng):
    def row():
        values = rng.normal(size=variables).round(5)
        return *values, -0.05 * values[:3] @ values[:3], -0.45 * values[:3] @ values[:3]

    return write(
        path,
        ",".join([*(f"b.{index + 1}" for index in range(variables)), "lprior", "log_lik"]),
        (row() for _ in range(4000)),
    )


def text(path, content):
    path.write_text(content)
    return path


def jobs(folder, rng):
    lower = (("better", "lower"),)
    trial = f'[evidence]\nkind = "trial"\nresult = "{RESULT}"\n[question]\nmeaningful = 0.9\n'
    yield Job("trial", "a pasted result, 5 priors", RESULT, (("meaningful", 0.9),))
    yield Job(
        "trial", "two binomial arms, 5 priors", "131/802 vs 164/795", (("measure", "RR"), ("meaningful", 0.9))
    )
    many = "".join(
        f'[priors."Prior {index}"]\neffect = "normal(0, {0.05 + index / 50})"\n' for index in range(50)
    )
    yield Job("run", "a pasted result, 50 priors", text(folder / "many.toml", trial + many))
    yield Job("single-arm", "one proportion", "9/41")
    for count in 3, 15, 150:
        yield Job("meta", f"{count} studies", studies(folder / f"meta{count}.csv", count, 2, rng), lower)
    for count, treatments in (6, 3), (25, 6), (250, 20):
        path = studies(folder / f"network{count}.csv", count, treatments, rng)
        yield Job("network", f"{count} studies of {treatments} treatments", path, lower)
    for count in 40, 400, 4000:
        yield Job(
            "arms",
            f"{count:,} patients",
            patients(folder / f"arms{count}.csv", count, rng),
            (("better", "higher"),),
        )
    formula = (("formula", "died ~ arm + age + score + (1 | site)"),)
    for count in 200, 2000, 20_000:
        path = adjusted_trial(folder / f"regression{count}.csv", count, rng)
        yield Job("regression", f"{count:,} patients at 8 sites", path, formula + lower)
    for count in 200, 2000, 20_000:
        path = follow_up(folder / f"survival{count}.csv", count, rng)
        yield Job("survival", f"{count:,} patients", path, (("horizon", 20),))
    for count, inputs in (1000, 10), (10_000, 100):
        path = simulations(folder / f"psa{count}.csv", count, inputs, rng)
        yield Job("psa", f"{count:,} rows of {inputs} inputs", path, (("willingness_to_pay", 20_000),))
    for count in 5, 100, 1000:
        yield Job(
            "draws", f"4,000 draws of {count:,} variables", draws(folder / f"draws{count}.csv", count, rng)
        )
    for count, n in (3, 10), (8, 100), (80, 1000):
        sizes = rng.integers(30, 200, count)
        earlier = write(
            folder / f"earlier{count}.csv",
            "study,events,n",
            zip(range(count), rng.binomial(sizes, rng.beta(20, 60, count)), sizes, strict=True),
        )
        prior = (
            f"[priors.Robust]\ncontrol = \"robust(historical('{earlier.name}'), "
            'beta(1, 1))"\ntreatment = "beta(1, 1)"\n'
        )
        arms = (
            f'measure = "RD"\ntreatment = {{ events = {n * 2 // 5}, n = {n} }}\ncontrol '
            f"= {{ events = {n // 5}, n = {n} }}\n"
        )
        size = f"borrowing {count} arms, for {n:,} against {n:,}"
        yield Job(
            "run",
            size,
            text(
                folder / f"borrow{n}.toml",
                f'[evidence]\nkind = "trial"\n{arms}[question]\nbetter = "higher"\n{prior}',
            ),
        )
        plan = f'[design]\noutcome = "binary"\nmeasure = "RD"\ntreatment = {{ n = {n} }}\ncontrol = {{ n = {n} }}\n'
        rule = '[[success]]\nconclusion = "difference > 0"\ncertainty = 0.975\n[truth]\ntarget = 0.15\n'
        yield Job("design", size, text(folder / f"design{n}.toml", plan + prior + rule))
    for size, example in (
        ("three looks, with borrowing", "interim-looks"),
        ("four arms, simulated", "multi-arm-design"),
    ):
        yield Job("design", size, EXAMPLES / example / "design.toml")
    yield Job("prior", "one prior", "sceptical(0.81)")
    for count in 26, 260:
        yield Job("prior", f"{count} predictors", "normal(0, 1)", (("predictors", count),))
    study = text(folder / "study.toml", trial + '[priors.Sceptical]\neffect = "sceptical(0.8)"\n')
    for count in 200, 2000, 20_000:
        yield Job("calibrate", f"{count:,} replicates", study, (("replicates", count),))


def in_python(job, report):
    results = []
    computing = best_time(lambda: results.append(job.call()), 1, time.perf_counter)
    return computing, computing + best_time(lambda: results[0].save(report), 1, time.perf_counter)


def print_table():
    print(
        "| Command | Input | Command (s) | with HTML | Python (s) | with HTML | App (s) | with HTML | Peak MB |"
    )
    print("|---|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.html")
        listed = list(jobs(Path(scratch), np.random.default_rng(2027)))
        # All commands first: a child's peak memory starts from its parent's.
        usages = [
            [
                run_process(*job.arguments(), *extra, repeats=1, cwd=scratch)
                for extra in ((), ("--out", report))
            ]
            for job in listed
        ]
        listed[0].call().save(report)
        with running_app() as app:
            for job, (plain, reported) in zip(listed, usages, strict=True):
                times = plain.wall, reported.wall, *in_python(job, report), *job.in_app(app)
                seconds = " | ".join("" if each is None else f"{each:.2f}" for each in times)
                print(f"| `{job.command}` | {job.size} | {seconds} | {reported.megabytes:.0f} |", flush=True)
