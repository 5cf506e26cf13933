"""Sheets as models really lay them out give the clean sheet's answer, or a question that can be answered."""

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import counterprior
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs import number_sheet

ROWS = 400
_rng = np.random.default_rng(0)
GAIN, PRICE, BASE = _rng.normal(0.1, 0.04, ROWS), _rng.gamma(25, 60, ROWS), _rng.normal(8, 0.3, ROWS)
INPUTS = {"gain": GAIN, "price": PRICE}
C0, E0 = 1000 * BASE, BASE
C1, E1 = C0 + PRICE, E0 + GAIN
LEAD = np.mean(20_000 * GAIN - PRICE)
CLEAN = pd.DataFrame({**INPUTS, "cost_SoC": C0, "qaly_SoC": E0, "cost_Drug": C1, "qaly_Drug": E1})


def psa(data, **options):
    return counterprior.psa(data, **{"willingness_to_pay": 20_000} | options)


def assert_clean(result, winner="Drug", inputs=("gain", "price"), rel=1e-9):
    row = result.table("winners").iloc[0]
    assert (row.winner, row.margin) == (winner, pytest.approx(LEAD, rel=rel))
    assert sorted(result.table("value_of_information").inputs) == sorted(inputs)
    assert result.table("evidence").simulations[0] == ROWS
    own = result.table("economics").set_index("action").loc[winner]
    assert own.icer == pytest.approx(PRICE.mean() / GAIN.mean(), rel=rel)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if cell == "#DIV/0!":
                        sheet.write_formula(number, column, "=1/0", None, cell)
                    elif cell is not None:
                        sheet.write(number, column, cell)
    return path


def rows_of(frame):
    return [list(frame.columns), *frame.to_numpy().tolist()]


@pytest.mark.parametrize(
    ("cost", "effect"),
    [
        ("{}_Cost", "{}_Eff"),
        ("Total discounted costs ({})", "Total discounted QALYs ({})"),
        ("cost.{}", "effectiveness.{}"),
        ("{} - costs (£)", "{} - life years"),
        ("c_{}", "e_{}"),
        ("Costs{}", "QALYs{}"),
        ("Cost of {}", "Effect of {}"),
    ],
)
def test_headers_in_every_style_and_order(cost, effect):
    columns = {effect.format("Drug"): E1, cost.format("Placebo"): C0, **INPUTS}
    assert_clean(psa(columns | {cost.format("Drug"): C1, effect.format("Placebo"): E0}))


def test_other_outputs_counters_and_constants_are_not_inputs():
    more = {
        "Iteration": np.arange(ROWS),
        "ICER": ["#DIV/0!"] * ROWS,
        "NMB Drug": 20_000 * E1 - C1,
        "rate": 0.035,
    }
    more |= {"LY_SoC": 1.2 * E0, "LY_Drug": 1.5 * E1, "Undiscounted cost_Drug": 2 * C1, "eff_drug": BASE}
    more |= {"Incremental cost": PRICE, "Incremental QALYs": GAIN}
    assert_clean(psa(CLEAN.assign(**more)), inputs=("gain", "price", "eff_drug"))


def test_increments_alone():
    assert_clean(psa({**INPUTS, "Inc. costs": PRICE, "Inc. QALYs": GAIN}), "Intervention")
    named = psa({**INPUTS, "ΔCost Drug vs SoC": PRICE, "ΔQALY Drug vs SoC": GAIN})
    assert_clean(named)
    assert named.summary[0].startswith("Drug against SoC")
    assert_clean(psa({**INPUTS, "Cost savings": -PRICE, "DALYs averted": GAIN}), "Intervention")


def test_words_of_a_header_may_be_part_of_a_name():
    for old, new in (
        ("Screening", "Extra screening"),
        ("Partial knee", "Total knee"),
        ("None", "NB screening"),
    ):
        columns = {f"Cost {old}": C0, f"QALYs {old}": E0, f"Cost {new}": C1, f"QALYs {new}": E1}
        assert_clean(psa(INPUTS | columns, comparator=old), new)


def test_inputs_that_pair_up_are_not_taken_for_the_strategies():
    paired = {"cost_drug": PRICE, "eff_drug": GAIN, "cost_soc": BASE, "eff_soc": GAIN**2}
    assert_clean(psa(paired | {"dCost": PRICE, "dQALY": GAIN}), "Intervention", inputs=list(paired))
    lettered = {"c1": C0, "e1": E0, "c2": C1, "e2": E1}
    with pytest.raises(Ambiguous, match='"eff_drug" or "e1"'):
        psa(paired | lettered)
    assert_clean(
        psa({"cost_drug": PRICE, "eff_drug": GAIN} | lettered, comparator="1"), "2", ["cost_drug", "eff_drug"]
    )


def test_a_comparators_totals_beside_the_others_increments():
    result = psa({**INPUTS, "Cost Old": C0, "QALYs Old": E0, "Inc cost Drug": PRICE, "Inc QALYs Drug": GAIN})
    assert_clean(result)
    assert result.summary[0].startswith("Drug against Old")


def test_dalys_are_a_harm():
    frame = pd.DataFrame(
        {**INPUTS, "cost SoC": C0, "DALYs SoC": 20 - E0, "cost Drug": C1, "DALYs Drug": 20 - E1}
    )
    assert_clean(result := psa(frame))
    assert "DALYs averted" in result.summary[0]
    with pytest.raises(InputError, match="lower is better"):
        psa(frame, better="higher")


def test_heemods_rows_for_each_draw_and_strategy(tmp_path):
    parts = [
        pd.DataFrame(
            {"cost": c, "ly": 2 * e, ".index": np.arange(ROWS), ".strategy_names": name, **INPUTS}
        ).assign(**{".cost": c, ".effect": e})
        for name, c, e in (("standard", C0, E0), ("Drug", C1, E1))
    ]
    pd.concat(parts).sample(frac=1, random_state=1).to_csv(tmp_path / "psa.csv", index=False)
    assert_clean(psa(tmp_path / "psa.csv"))
    with pytest.raises(InputError, match="a row for every simulation"):
        psa(pd.concat(parts)[:-3])


def test_rows_for_each_strategy_with_no_numbers_pair_up_in_order():
    parts = [
        {"Strategy": "Current care", "Cost": C0, "QALYs": E0},
        {"Strategy": "Drug", "Cost": C1, "QALYs": E1},
    ]
    assert_clean(psa(pd.concat([pd.DataFrame(part | INPUTS) for part in parts], ignore_index=True)))


def test_the_separate_matrices_of_bcea_and_dampack(tmp_path):
    tables = {"parameters": INPUTS, "cost": {"SoC": C0, "Drug": C1}, "effectiveness": {"Drug": E1, "SoC": E0}}
    frames = {name: pd.DataFrame(table, index=np.arange(1, ROWS + 1)) for name, table in tables.items()}
    assert_clean(psa(frames))
    for name, frame in frames.items():
        frame.to_csv(tmp_path / f"{name}.csv")
    assert_clean(
        psa(tmp_path / "parameters.csv", join=[tmp_path / "cost.csv", tmp_path / "effectiveness.csv"])
    )
    assert_clean(
        psa(workbook(tmp_path / "a.xlsx", **{name: rows_of(frame) for name, frame in frames.items()}))
    )


def test_a_models_workbook_with_titles_two_rows_of_headers_and_summaries(tmp_path):
    body = [[number, *row] for number, row in enumerate(CLEAN.to_numpy().tolist(), 1)]
    means = CLEAN.mean().tolist()
    sheet = [
        ["Probabilistic sensitivity analysis"],
        ["Threshold", 20_000],
        [],
        [None, "Parameters", None, "SoC", None, "Drug", None],
        ["Sim", "gain", "price", "Cost", "QALYs", "Cost", "QALYs"],
        ["Deterministic", *[2 * each for each in means]],
        *body,
        [],
        ["Mean", *means],
        ["2.5%", *CLEAN.quantile(0.025)],
    ]
    trace = rows_of(pd.DataFrame({"Cycle": np.arange(ROWS), "Cost SoC": C0, "QALYs SoC": E0}))
    result = psa(workbook(tmp_path / "model.xlsx", Notes=[["Version", 3]], Trace=trace, PSA=sheet))
    assert_clean(result)
    assert any("rows 408 to 409 are not draws" in each for each in result.warnings)
    unclear = workbook(tmp_path / "unclear.xlsx", One=trace, Two=sheet)
    with pytest.raises(Ambiguous, match=r'sheet=\["Two"\]'):
        psa(unclear)
    assert_clean(psa(unclear, sheet="Two"))
    with pytest.raises(InputError, match="cycles"):
        psa(unclear, sheet="One")


@pytest.mark.parametrize("statistics", [["mean"], ["mean", "std"], ["sum"], ["std", "mean"]])
def test_unlabelled_summaries_under_the_draws_are_left_out(statistics):
    assert_clean(psa(pd.concat([CLEAN, CLEAN.agg(statistics)], ignore_index=True)))


def test_an_error_cell_is_refused_with_its_place(tmp_path):
    for row, header in (1, "price"), (57, "cost_Drug"), (ROWS, "qaly_SoC"):
        rows = rows_of(CLEAN)
        rows[row][list(CLEAN).index(header)] = "#DIV/0!"
        with pytest.raises(InputError, match=f'row {row + 1}, column "{header}": "#DIV/0!" is not a number'):
            psa(workbook(tmp_path / "broken.xlsx", PSA=rows))
    rows = rows_of(CLEAN)
    rows[30] = ["#N/A"] * 6
    with pytest.raises(InputError, match='row 31, column "cost_SoC"'):
        psa(workbook(tmp_path / "broken.xlsx", PSA=rows))


@pytest.mark.parametrize("whole", [True, False])
def test_text_as_excel_and_r_save_it(tmp_path, monkeypatch, whole):
    if not whole:
        monkeypatch.setattr(number_sheet, "_READ_WHOLE", 5000)
        monkeypatch.setattr(number_sheet, "_CHUNK", 64)
    path = tmp_path / "psa.csv"
    CLEAN.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    assert_clean(psa(path))
    CLEAN.to_csv(path, sep="\t", index=False, encoding="utf-16")
    assert_clean(psa(path))
    CLEAN.to_csv(path, index_label=False)
    assert_clean(psa(path))
    pd.concat([CLEAN, CLEAN.agg(["mean", "max"])]).to_csv(path)
    assert_clean(psa(path))
    shown = {name: CLEAN[name].map("£{:,.2f}".format) for name in ("cost_SoC", "cost_Drug")}
    CLEAN.assign(**shown, gain=CLEAN.gain.map("{:.2%}".format)).to_csv(path, index=False, encoding="cp1252")
    assert_clean(psa(path), rel=1e-5)


AE = {"cost_ae": PRICE / 5, "qaly_ae": GAIN / 2}
CODED = {**INPUTS, "w": C0, "x": E0, "y": C1, "z": E1}
STATED = {"cost": {"SoC": "w", "Drug": "y"}, "effect": {"SoC": "x", "Drug": "z"}}


@pytest.mark.parametrize(
    ("sheet", "given", "question", "answer", "winner"),
    [
        (
            CLEAN,
            {"willingness_to_pay": None},
            "willingness_to_pay=20000",
            {"willingness_to_pay": 2e4},
            "Drug",
        ),
        (CODED, {}, "cost=", STATED | {"better": "higher"}, "Drug"),
        (CODED, STATED, 'better="higher"', {"better": "higher"}, "Drug"),
        (
            {**INPUTS, "Cost": PRICE, "QALYs": GAIN},
            {},
            "increments=True",
            {"increments": True},
            "Intervention",
        ),
        (
            {**INPUTS, "c1": C1, "e1": E1, "c2": C0, "e2": E0},
            {},
            'comparator="2"',
            {"comparator": "2"},
            "1",
        ),
        (
            CLEAN.assign(**AE),
            {"inputs": list(INPUTS)},
            r'for two inputs, give strategies=\["SoC", "Drug"\]',
            {"strategies": ["SoC", "Drug"]},
            "Drug",
        ),
        (
            CLEAN.assign(cost_Surgery=C1, qaly_Surgry=E1),
            {"inputs": list(INPUTS)},
            'is "Surgry" a strategy',
            {"strategies": ["SoC", "Drug"]},
            "Drug",
        ),
    ],
)
def test_what_is_not_plain_is_asked_and_the_answer_works(sheet, given, question, answer, winner):
    with pytest.raises(Ambiguous, match=question):
        psa(sheet, **given)
    assert_clean(psa(sheet, **given | answer), winner)


@pytest.mark.parametrize(
    ("sheet", "options", "message"),
    [
        (CLEAN.drop(columns=["cost_SoC", "qaly_SoC"]), {}, "only one strategy"),
        (CLEAN.assign(cost_B=C1, qualy_B=E1), {}, 'is "B" a strategy'),
        (CLEAN.assign(cost_B=C1, LY_B=E1), {}, 'is "B" a strategy'),
        ({"Cost": C0, "QALYs": E0, "Cost.1": C1, "QALYs.1": E1}, {}, "whose cost"),
        (CLEAN.rename(columns={"cost_Drug": "cost_Drug (£000)"}), {}, "thousands"),
        (CLEAN[:40], {}, "too few"),
        (CLEAN.assign(inc_cost=2 * PRICE, inc_qaly=GAIN), {}, "not the differences"),
        ({"inc cost A": C0, "inc qaly A": E0, "inc cost B": C1, "inc qaly B": E1}, {}, "taken from"),
        (CLEAN, {"comparator": "Drugg"}, 'Did you mean "Drug"'),
        (CLEAN, {"cost": {"Drug": "qaly_Drug"}, "effect": {"Drug": "cost_Drug"}}, "swapped"),
        (CLEAN, {"margin": 1}, "no option"),
        (CLEAN, {"question": {"margin": 1}}, "not used"),
        (CLEAN, {"priors": "normal(0, 1)"}, "which input"),
        (CLEAN, {"priors": {"Low": {"gain": "normal(0, 1)"}}}, "drawn_from="),
        (CLEAN, {"drawn_from": {"price": "gamma(25, 60)"}}, "was not drawn from"),
        (CLEAN, {"inputs": ["cost_SoC"]}, "cannot be an input"),
    ],
)
def test_what_cannot_be_right_is_refused(sheet, options, message):
    with pytest.raises(InputError, match=message):
        psa(sheet, **options)


def test_equal_effects_equal_costs_a_dominated_strategy_and_a_tie(tmp_path):
    def outcome(**changes):
        result = psa(CLEAN.assign(**changes))
        return result, result.table("economics").set_index("action"), result.table("winners").iloc[0]

    _, table, best = outcome(qaly_Drug=E0)
    assert (best.winner, best.p_best, best.evpi, table.status["Drug"]) == (
        "SoC",
        pytest.approx(1),
        0,
        "dominated",
    )
    _, table, best = outcome(cost_Drug=C0)
    assert (best.winner, table.status["SoC"]) == ("Drug", "dominated")
    assert table.icer.isna().all()
    _, table, best = outcome(cost_Old=C1 + 50, qaly_Old=E0)
    assert (best.winner, table.status["Old"], table.p_best["Old"]) == ("Drug", "dominated", 0)
    result, table, best = outcome(cost_Drug=C0, qaly_Drug=E0)
    assert (best.margin, best.p_best) == (0, pytest.approx(0.5))
    assert "tied" in " ".join(result.summary[:2])
    result.save(tmp_path / "tie.html")


def test_a_stored_result_still_makes_a_report(tmp_path):
    psa(CLEAN).save(tmp_path / "psa.json")
    counterprior.load(tmp_path / "psa.json").save(tmp_path / "psa.html")
    assert "What would change the choice" in (tmp_path / "psa.html").read_text(encoding="utf-8")


def test_the_command_and_its_report_run_again(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CLEAN.rename(columns={"price": "Drug price (£)"}).to_csv("psa.csv", index=False)
    status, out, err = command(
        *("psa", "psa.csv", "--willingness-to-pay", "20000", "--out", "psa.html", "--full"),
        *("--drawn-from", "Drug price (£) = gamma(25, scale=60)", "--evppi", "gain, Drug price (£)"),
        *("--prior", "Dearer: Drug price (£) = gamma(mean=1600, sd=300)"),
        *("--evsi", "effect = gain; sd = 0.5; patients = 200 800", "--population", "100", "--horizon", "5"),
    )
    assert status == 0, err
    assert "Dearer" in out
    assert not any(word in out.lower() for word in ("chain", "r-hat", "posterior"))
    assert command("run", "psa.html")[0] == 0
    assert command("psa", "psa.csv", "--willingness-to-pay", "1", "--out", "psa.csv")[0] == 2


PARTS = {"cost_SoC": BASE, "cost_Drug": PRICE / 2, "qaly_SoC": E0, "qaly_Drug": E1}
WITH_PARTS = ("gain", "price", "cost_SoC", "cost_Drug")


@pytest.mark.parametrize("total", ["c_total_{}", "TC {}", "tc_{}", "totcost_{}", "Total cost {}"])
def test_a_total_comes_before_inputs_that_are_named_like_costs(total):
    totals = {total.format("SoC"): C0, total.format("Drug"): C1}
    assert_clean(psa(INPUTS | PARTS | totals), inputs=WITH_PARTS)
    lone = {name: x for name, x in PARTS.items() if name != "cost_SoC"}
    assert_clean(psa(INPUTS | lone | totals), inputs=("gain", "price", "cost_Drug"))


@pytest.mark.parametrize("rival", ["Overall cost {}", "c_{}", "Spend {}", "{} total", "dcost_{}", "Costs {}"])
def test_rival_costs_are_asked_about_and_the_answer_works(rival):
    costs = {name: rival.format(name) for name in ("SoC", "Drug")}
    sheet = INPUTS | PARTS | {costs["SoC"]: C0, costs["Drug"]: C1}
    with pytest.raises(Ambiguous, match=f'"Drug": "{costs["Drug"]}"}}, effect=.*"Drug": "qaly_Drug"'):
        psa(sheet)
    assert_clean(psa(sheet, cost=costs, effect={name: f"qaly_{name}" for name in costs}), inputs=WITH_PARTS)


def test_rival_effects_and_a_total_too_small_to_be_one_are_asked_about():
    for more in {"dqaly_SoC": 0.9 * E0, "dqaly_Drug": 0.9 * E1}, {"tc_SoC": BASE, "tc_Drug": BASE - GAIN}:
        with pytest.raises(Ambiguous, match="Which is it"):
            psa(CLEAN.assign(**more))


def test_an_input_in_another_style_is_no_rival():
    sheet = {"cost_drug": 9 * PRICE, "Cost SoC": C0, "QALYs SoC": E0, "Cost Drug": C1, "QALYs Drug": E1}
    assert_clean(psa(sheet | {"cost_drug_admin": BASE}), inputs=["cost_drug", "cost_drug_admin"])


@pytest.mark.parametrize(
    ("basis", "people"), [("per 1,000", 1e3), ("per 100k", 1e5), ("(cohort of 500)", 500)]
)
def test_costs_and_effects_must_be_for_the_same_people(basis, people):
    effect = {f"DALYs averted {basis}": people * GAIN}
    with pytest.raises(Ambiguous, match="same number of people"):
        psa(INPUTS | effect | {"Inc cost": PRICE})
    with pytest.raises(Ambiguous, match="same number of people"):
        psa(effect | {"x": PRICE}, cost={"Drug": "x"}, effect={"Drug": next(iter(effect))}, increments=True)
    assert_clean(psa(INPUTS | effect | {f"Inc cost {basis}": people * PRICE}), "Intervention")


def test_stacked_draws_count_once():
    stacked = pd.concat([CLEAN.assign(threshold=each) for each in (1e4, 2e4, 3e4)], ignore_index=True)
    assert_clean(result := psa(stacked))
    assert any("comes 3 times" in each for each in result.warnings)
    with pytest.raises(Ambiguous, match="different results"):
        psa(stacked.assign(cost_Drug=stacked.cost_Drug + stacked.threshold))
    assert any("only 400 of the 500" in each for each in psa(stacked[:500]).warnings)


@pytest.mark.parametrize(
    ("order", "sign"), [("SoC - Drug", -1), ("Drug - SoC", 1), ("SoC minus Drug", -1), ("SoC-Drug", -1)]
)
def test_a_subtraction_is_read(order, sign):
    cost, effect = f"Inc cost ({order})", f"Inc QALYs ({order})"
    sheet = INPUTS | {cost: sign * PRICE, effect: sign * GAIN}
    for options in {}, {"comparator": "SoC"}, {"cost": {"Drug": cost}, "effect": {"Drug": effect}}:
        assert_clean(result := psa(sheet, **options))
        assert result.summary[0].startswith("Drug against SoC")


def test_qalys_that_are_not_lost_are_gained():
    losses = {"Cost SoC": C0, "QALY loss SoC": 20 - E0, "Cost Drug": C1, "QALY loss Drug": 20 - E1}
    assert_clean(result := psa(INPUTS | losses))
    assert "more QALYs are better" in result.summary[0]


@pytest.mark.parametrize("gap", [2, ROWS])
def test_a_draw_that_a_blank_row_sets_off_is_kept(tmp_path, gap):
    rows = rows_of(CLEAN)
    result = psa(workbook(tmp_path / "gap.xlsx", PSA=[*rows[:gap], [], *rows[gap:]]))
    assert_clean(result)
    assert not result.warnings


@pytest.mark.parametrize(
    "top",
    [CLEAN.median(), CLEAN.quantile(0.975), CLEAN.std(), CLEAN.iloc[-1], CLEAN.mean() + 0.1 * CLEAN.std()],
)
def test_a_summary_or_live_row_that_a_blank_row_sets_off_is_left_out(tmp_path, top):
    header, *rows = rows_of(CLEAN)
    assert_clean(psa(workbook(tmp_path / "gap.xlsx", PSA=[header, top.tolist(), [], *rows])))


def test_results_under_other_names_are_not_inputs():
    more = {
        "Difference": (20_000 * GAIN - PRICE).round(),
        "Value at 30k": 30_000 * E1 - C1,
        "Health gain": GAIN - PRICE / 20_000,
        "Ratio": PRICE / GAIN,
        "Choice": 1 + (20_000 * GAIN > PRICE),
        "Quadrant": np.where(GAIN > 0.05, 1, 2),
    }
    assert_clean(psa(CLEAN.assign(**more)))


def test_an_input_that_settles_the_choice_is_no_result():
    works = np.arange(ROWS) % 2 * (GAIN > 0)
    sheet = CLEAN.assign(works=works, qaly_Drug=E0 + 0.3 * works).drop(columns="gain")
    assert psa(sheet).table("value_of_information").inputs[0] == "works"


def test_inputs_from_another_run_give_no_values_and_no_reassurance():
    sheet = CLEAN.assign(gain=GAIN[::-1], price=PRICE[::-1])
    result = psa(sheet)
    assert result.table("winners").margin[0] == pytest.approx(LEAD)
    assert "may not be the same simulations" in result.summary[0]
    assert "No one input" not in " ".join([*result.summary, *result.details])
    assert not result.findings.rows("value_of_information")
    with pytest.raises(InputError, match="may not be the same simulations"):
        psa(sheet, evppi=["gain"])


def test_inputs_that_explain_little_are_said_to():
    # The price has 300² of a variance of 300² + 800², or 12%.
    said = psa(CLEAN.drop(columns="gain")).summary[0]
    assert 7 < int(said.partition("explain only ")[2].partition("%")[0]) < 17
    assert "explain" not in " ".join(psa(CLEAN).summary)


def test_a_near_tie_asks_for_no_endless_run():
    result = psa(CLEAN, willingness_to_pay=1.0001 * PRICE.mean() / GAIN.mean())
    assert result.summary[-1].startswith("Next, choose between the two")


def test_the_willingness_to_pay_may_be_a_dial():
    dials = {"k": {"value": 21_000, "from": 10_000, "to": 30_000}}
    sheet = CLEAN.assign(Difference=21_000 * GAIN - PRICE)
    result = psa(sheet, willingness_to_pay="k", dials=dials)
    assert sorted(result.table("value_of_information").inputs) == ["gain", "price"]
