"""Only draws from a posterior are read as such. The layouts are those of CmdStan 2.39, RStan 2.32 and brms 2.23."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import counterprior
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.draws import read_draws

RNG = np.random.default_rng(3)
MU = RNG.normal(1, 0.5, 400).round(6)
NOISE = RNG.normal(size=(8, 400))
LP = (-10 - 2 * (MU - 1) ** 2).round(6)
DRAWS = {"mu": MU, "z.1": NOISE[0].round(6), "lprior": stats.norm.logpdf(MU, 0, 2).round(6)}
WARM = "method = sample; num_warmup = 298; save_warmup = true; thin = 3"


def stan_file(path, settings, columns):
    comments = "".join(f"# {line}\n" for line in ["stan_version_major = 2", *settings.split("; ")])
    path.write_text(comments + pd.DataFrame(columns).to_csv(index=False, lineterminator="\n") + "# Elapsed\n")
    return path


def tree(attributes=None, **groups):
    return xr.DataTree.from_dict(
        {
            group: xr.Dataset({n: (("chain", "draw"), x[None]) for n, x in held.items()}, attrs=attributes)
            for group, held in groups.items()
        }
    )


def saved_too(source, tmp_path):
    source.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    return source, tmp_path / "fit.nc"


def test_fixed_param_is_refused_as_a_posterior_and_taken_as_a_prior(tmp_path):
    columns = {"lp__": 0, "accept_stat__": 0, "start": 1.12, "mu": 2 * NOISE[1]}
    sources = [
        stan_file(tmp_path / "cmdstan.csv", "method = sample (Default); algorithm = fixed_param", columns),
        stan_file(tmp_path / "rstan.csv", "sampler_t=Fixed_param", columns),
        pd.DataFrame(columns).drop(columns="start"),
        pd.DataFrame(columns).drop(columns="accept_stat__"),
        {"lp__": 0 * MU, "accept_stat__": 0 * MU, "mu": MU},
        tree(posterior={"mu": MU}, sample_stats={"lp": 0 * MU}),
    ]
    for source in sources:
        with pytest.raises(InputError, match="not from a posterior"):
            counterprior.draws(source)
    assert read_draws(sources[0], (), ()).names == ["mu"]
    result = counterprior.draws({"mu": MU}, prior_draws=sources[0])
    assert result.table("checks").query("statistic == 'conflict_p'")["value"].notna().all()


MEAN_ROW = np.arange(400) > 0
ADVI = {"lp__": 0, "log_p__": LP * MEAN_ROW, "log_g__": -1.5 * MEAN_ROW}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    ("settings", "statistics", "first", "method"),
    [
        ("method = variational; algorithm = meanfield", ADVI, 1, "variational"),
        ("algorithm=fullrank", ADVI, 1, "variational"),
        ("method = laplace", {"log_p__": LP, "log_q__": LP}, 0, "Laplace"),
        ("method = pathfinder", {"lp_approx__": LP, "lp__": LP, "path__": 1}, 0, "Pathfinder"),
        ("exported", {"lp__": LP, "lp_approx__": LP}, 0, "variational"),
        ("by brms", {"lp__": 0}, 0, "variational"),
    ],
)
def test_approximations_are_not_taken_for_mcmc(tmp_path, header, settings, statistics, first, method):
    columns = statistics | DRAWS
    source = stan_file(tmp_path / "fit.csv", settings, columns) if header else pd.DataFrame(columns)
    saved = read_draws(source)
    assert saved.names == ["mu", "z[1]"]
    np.testing.assert_array_equal(saved.values("mu"), MU[first:])
    result = counterprior.draws(source)
    assert any("approximation" in text and method in text for text in result.warnings)
    assert "not from MCMC" in result.table("evidence")["read_as"][0]
    assert result.table("convergence")["rhat"].isna().all()


def test_pymcs_approximations_are_told_from_its_samplers(tmp_path):
    for source in saved_too(tree({"inference_library": "pymc"}, posterior={"mu": MU}), tmp_path):
        assert read_draws(source).approximation
    for source in saved_too(
        tree({"inference_library": "pymc", "sampling_time": 1}, posterior={"mu": MU}), tmp_path
    ):
        assert read_draws(source).approximation is None


@pytest.mark.parametrize(
    ("settings", "columns", "message"),
    [
        ("algorithm=LBFGS", {"lp__": LP, "mu": MU}, "has no draws"),
        ("method = sample", {"lp__": LP, "tau": MU, "p_tau": MU, "g_tau": MU}, "diagnostic_file"),
    ],
)
def test_stans_other_files_are_refused(tmp_path, settings, columns, message):
    with pytest.raises(InputError, match=message):
        read_draws(stan_file(tmp_path / "fit.csv", settings, columns))


def test_a_prior_group_is_no_posterior(tmp_path):
    prior = tree(prior={"mu": MU})
    for source in (*saved_too(prior, tmp_path), prior["prior"]):
        with pytest.raises(InputError, match="no posterior group"):
            counterprior.draws(source)
        np.testing.assert_array_equal(read_draws(source, (), ()).values("mu"), MU)


def test_brms_prior_only_draws_are_known_by_their_lp():
    sigma, sd = np.exp(NOISE[1:3])
    columns = {"b_x": MU, "sigma": sigma, "sd_g__Intercept": sd, "r_g[1,Intercept]": sd * NOISE[3]}
    lprior = stats.norm.logpdf(MU) - sigma - sd
    lp = lprior + np.log(sigma * sd) + stats.norm.logpdf(NOISE[3])
    with pytest.raises(InputError, match="prior alone"):
        read_draws(pd.DataFrame(columns | {"lprior": lprior, "lp__": lp}))
    one_patient = stats.norm.logpdf(0.3, MU, 3)
    assert read_draws(pd.DataFrame(columns | {"lprior": lprior, "lp__": lp + one_patient})).count == 400


def test_a_likelihood_that_the_sampler_did_not_use_is_asked_about():
    table = pd.DataFrame({"lp__": LP, "mu": MU, "log_lik": -500 * (MU - 0.8) ** 2})
    with pytest.raises(Ambiguous, match="--likelihood-terms"):
        read_draws(table)
    assert read_draws(table, likelihood_terms="log_lik").count == 400
    # A tight prior that the data pull against gives as wide a log likelihood, in a true posterior.
    assert read_draws(table.assign(log_lik=200 * MU)).count == 400


def test_marked_warm_up_is_left_out(tmp_path):
    early = np.arange(400) < 100
    sources = [
        pd.DataFrame({"mu": MU, "stepsize__": np.where(early, np.exp(NOISE[1]), 0.4)}),
        pd.DataFrame({"mu": MU, "warmup": early}),
        *saved_too(tree(posterior={"mu": MU}, sample_stats={"tune": early}), tmp_path),
    ]
    for source in sources:
        saved = read_draws(source)
        assert saved.names == ["mu"]
        np.testing.assert_array_equal(saved.values("mu"), MU[100:])


@pytest.mark.parametrize(
    "steps", [np.exp(NOISE[1]), np.repeat([0.3, 0.4], 200)], ids=["jitter", "two chains"]
)
def test_other_changes_of_step_size_are_not_warm_up(steps):
    assert read_draws(pd.DataFrame({"mu": MU, "stepsize__": steps})).count == 400


@pytest.mark.parametrize(("name", "factor"), [("lp__", 1), ("deviance", -2)])
def test_unmarked_warm_up_is_refused(name, factor):
    climb = np.concatenate([[-900, -300, -40], LP[3:]])
    with pytest.raises(InputError, match="warm-up"):
        read_draws(pd.DataFrame({"mu": MU, name: factor * climb}))


def generated(folder, source="warm_1.csv", first=0, name="gq.csv", chains=1):
    settings = f"method = generate_quantities; fitted_params = {source}; num_chains = {chains}"
    return stan_file(folder / name, settings, {"new.1": 2 * MU[first:], "lprior": LP[first:]})


@pytest.mark.parametrize("first", [0, 100], ids=["with warm-up", "without"])
def test_generated_quantities_join_their_draws(tmp_path, first):
    sampled = stan_file(tmp_path / "warm_1.csv", WARM, {"lp__": LP} | DRAWS)
    added = generated(tmp_path, r"C:\My fits\warm_1.csv", first)
    for files, names in (([added, sampled], ["mu", "z[1]", "new[1]"]), ([added], ["new[1]"])):
        saved = read_draws(files)
        assert (saved.names, saved.chain_lengths) == (names, [300])
        np.testing.assert_array_equal(saved.values("new[1]"), 2 * MU[100:])
        np.testing.assert_array_equal(saved.log_prior.total, LP[100:])


def test_quantities_generated_for_several_chains_at_once_find_their_own(tmp_path):
    for chain in (1, 2):
        stan_file(tmp_path / f"fit_{chain}.csv", "method = sample", {"lp__": LP, "mu": MU + chain})
        header = "# method = generate_quantities\n# fitted_params = fit.csv\n# num_chains = 2\ntwice\n"
        (tmp_path / f"gq_{chain}.csv").write_text(header + "".join(f"{x}, {2 * x}\n" for x in MU + chain))
    saved = read_draws([tmp_path / f"{name}.csv" for name in ("gq_2", "fit_1", "gq_1", "fit_2")])
    np.testing.assert_allclose(saved.values("twice"), 2 * saved.values("mu"))


def test_generated_quantities_alone_are_asked_about(tmp_path):
    added = generated(tmp_path)
    with pytest.raises(Ambiguous, match=r'"warm_1.csv" too.*"# save_warmup = false"'):
        read_draws(added)
    added.write_text("# save_warmup = false\n" + added.read_text())
    assert read_draws(added).count == 400


@pytest.mark.parametrize(
    ("options", "message"), [({"source": "warm_2.csv"}, 'from "warm_2.csv"'), ({"first": 7}, "has 393 rows")]
)
def test_quantities_from_other_draws_are_refused(tmp_path, options, message):
    sampled = stan_file(tmp_path / "warm_1.csv", WARM, {"lp__": LP} | DRAWS)
    with pytest.raises(InputError, match=message):
        read_draws([sampled, generated(tmp_path, **options)])


@pytest.mark.parametrize(
    ("owners", "unknown"),
    [
        (
            {
                "b": ["b_x", "b_x:z"],
                "b_sigma": ["b_sigma_x"],
                "sd_site": ["sd_site__Intercept", "sd_site__x"],
                "sd_site__1": ["sd_site__sigma_Intercept"],
                "sd_site_id": ["sd_site_id__Intercept"],
                "cor_site": ["cor_site__Intercept__x"],
                "Intercept_sigma": ["Intercept_sigma"],
            },
            ["b_Intercept", "b_sigma_Intercept"],
        ),
        ({"b": ["b_x"]}, ["b_sigma_Intercept", "b_sigma_x"]),
        ({"b_x": ["b_x"]}, ["b_x_squared"]),
        ({"b_emax": ["b_emax_Intercept", "b_emax_x"], "sigma": ["sigma"]}, ["b_ed50_Intercept"]),
        ({"sd_g__x": ["sd_g__x"], "sd_g": ["sd_g__sigma_Intercept"]}, ["b_sigma_Intercept"]),
    ],
)
def test_each_brms_variable_gets_its_own_prior_draws(owners, unknown):
    expected = {name: number for number, names in enumerate(owners.values()) for name in names}
    columns = dict.fromkeys([*unknown, *expected], MU)
    priors = {f"prior_{key}": MU + number for number, key in enumerate(owners)}
    prior = read_draws(pd.DataFrame(columns | priors)).prior_draws
    assert {name: round(prior.values(name).mean() - MU.mean()) for name in prior.names} == expected


def likelihood_sensitivity(result):
    return result.table("checks").query("statistic == 'likelihood_sensitivity'")["value"].iloc[0]


def test_a_log_likelihood_with_too_few_digits_gives_no_figure(tmp_path):
    def analysed(digits):
        table = pd.DataFrame({"mu": MU, "log_lik": LP - 1_499_993.3})
        table.to_csv(tmp_path / "fit.csv", float_format=f"%.{digits}g")
        return counterprior.draws(tmp_path / "fit.csv")

    exact = likelihood_sensitivity(counterprior.draws({"mu": MU, "log_lik": LP}))
    assert likelihood_sensitivity(analysed(9)) == pytest.approx(exact, abs=0.001)
    for digits in (6, 7):
        result = analysed(digits)
        assert pd.isna(likelihood_sensitivity(result))
        assert any("too few digits" in text for text in result.warnings)


def test_rounding_is_found_in_any_term_and_in_single_precision():
    coarse = (LP - 1_499_993.3).round(-1)
    assert read_draws({"mu": MU, "lprior": np.stack([coarse, LP], axis=1)}).log_prior is None
    assert read_draws({"mu": MU, "log_lik": (LP - 1.2e7).astype(np.float32)}).log_likelihood is None
    # An almost flat prior varies by less than its last digit, and has no influence either way.
    assert read_draws({"mu": MU, "lprior": (-110 + LP / 1e4).round(3)}).log_prior is not None


def test_what_jags_pools_over_chains_is_passed_over(tmp_path):
    for name, values in (("chain0", NOISE[0]), ("chain1", MU), ("chain2", -MU)):
        (tmp_path / f"CODA{name}.txt").write_text("".join(f"{t + 1}  {x}\n" for t, x in enumerate(values)))
    (tmp_path / "CODAindex.txt").write_text("d 1 400\n")
    (tmp_path / "CODAindex0.txt").write_text("pD 1 400\n")
    for patterns in (["CODAindex.txt", "CODAchain*.txt"], ["CODA*"]):
        np.testing.assert_array_equal(read_draws([tmp_path / p for p in patterns]).values("d"), [*MU, *-MU])


@pytest.mark.parametrize(("inside", "message"), [("zarr.json", "Zarr.*to_netcdf"), ("a.csv", r"\*\.csv")])
def test_a_folder_gets_advice(tmp_path, inside, message):
    (tmp_path / inside).write_text("{}")
    with pytest.raises(InputError, match=message):
        counterprior.draws(tmp_path)


@pytest.mark.parametrize("second", ["Log Lik[2]", "log_lik[2]", "log.lik.2.", "LOG-LIK [2]"])
def test_retyped_headings_are_still_terms(second):
    table = pd.DataFrame({"mu": MU, "Log Lik[1]": LP, second: MU, "Log Prior": -MU, "log.prior.odds": MU})
    for terms in (None, "Log Lik"):
        saved = read_draws(table, likelihood_terms=terms)
        assert saved.names == ["mu", "log.prior.odds"]
        np.testing.assert_allclose(saved.log_likelihood.total, LP + MU)
        np.testing.assert_array_equal(saved.log_prior.total, -MU)


@pytest.mark.parametrize("as_file", [True, False])
def test_stacked_fits_and_long_tables_are_not_pooled(tmp_path, as_file):
    def read(table):
        table.to_csv(tmp_path / "draws.csv", index=False)
        return read_draws(tmp_path / "draws.csv" if as_file else table)

    table = pd.DataFrame({"mu": MU, "model": np.repeat(["vague", "sceptical"], 200)})
    with pytest.raises(Ambiguous, match='"model" divides the draws into 2 blocks'):
        read(table)
    assert read(table.rename(columns={"model": "chain"})).chain_lengths == [200, 200]
    assert read(table.assign(chain=np.repeat([1, 2], 200))).chain_lengths == [200, 200]
    assert read(table.assign(model=np.where(MU > 1, "benefit", "harm"))).count == 400
    long = pd.DataFrame({".draw": np.arange(400) // 2, ".variable": ["mu", "tau"] * 200, ".value": MU})
    assert read(long).values("tau") == pytest.approx(MU[1::2])
    with pytest.raises(InputError, match="long table"):
        read(long.rename(columns={".variable": "term"}))
