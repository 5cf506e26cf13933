"""In Python, advice names keywords, and typing it in works. The command keeps its flags."""

import ast
import pickle
import re
import tomllib

import pandas as pd
import pytest

import counterprior
from counterprior import Ambiguous, InputError
from counterprior.api.advice import PYTHON, R, translated
from counterprior.api.typed import flags_of

QUICK = {"checks": {"run": False}}
COMMON = {"effects": "common", "priors": "flat()", **QUICK}
STUDIES = {"study": list("aabb"), "treatment": list("ABAB"), "events": [10, 20, 12, 25], "n": [100] * 4}


def asked(function, *values, **keywords):
    with pytest.raises(Ambiguous) as raised:
        function(*values, **keywords)
    return raised.value


def answers(question):
    """The keywords of each answer, as Python reads them."""
    texts = re.findall(r", give (.*?)(?:; for |\.$)", str(question))
    calls = [ast.parse(f"f({text})", mode="eval").body for text in texts if re.match(r"\w+=", text)]
    return [{each.arg: ast.literal_eval(each.value) for each in call.keywords} for call in calls]


def test_following_each_answer_leads_to_the_result():
    data = {"k" if header == "events" else header: cells for header, cells in STUDIES.items()}
    (columns,) = answers(asked(counterprior.meta, data, **COMMON))
    assert columns == {"columns": {"events": "k"}}
    question = asked(counterprior.meta, data, **columns, **COMMON)
    fits = [counterprior.meta(data, **columns, **each, **COMMON).fit() for each in answers(question)]
    # Mantel and Haenszel's odds ratio is 2.36.
    assert [fit[fit.names[0]].median for fit in fits] == pytest.approx([0.86, -0.86], abs=0.02)
    assert list(question.readings.values()) == ['--reference "A"', '--reference "B"']
    assert str(pickle.loads(pickle.dumps(question))) == str(question)


@pytest.mark.parametrize("label", ['5" gauze', "it's $5", "a --better lower", "a\\b", "Größe"])
def test_labels_come_through_whole(label):
    data = {header: cells * 2 for header, cells in STUDIES.items()} | {"outcome": [label] * 4 + ["x"] * 4}
    assert answers(asked(counterprior.meta, data))[0] == {"where": {"outcome": label}}
    arms = STUDIES | {"treatment": [label, "B"] * 2}
    assert {"reference": label} in answers(asked(counterprior.meta, arms))


def test_a_ladder_takes_the_answer_to_its_question():
    earlier = {"study": list("aabb"), "week": [8, 12] * 2, "events": [2, 5, 3, 9], "n": [20] * 4}
    question = asked(counterprior.single_arm, 3, 9, community=counterprior.ladder(earlier), **QUICK)
    community = counterprior.ladder(earlier, **answers(question)[0])
    kept = counterprior.ladder({header: cells[::2] for header, cells in earlier.items()})
    one, other = (counterprior.single_arm(3, 9, community=each, **QUICK) for each in (community, kept))
    assert one.tables["posterior"] == other.tables["posterior"]


def test_the_command_keeps_its_flags(command, tmp_path):
    (path := tmp_path / "s.csv").write_text("study,treatment,events,n\na,A,1,9\na,B,2,9\nb,A,3,9\nb,B,2,9\n")
    assert '--reference "A"' in command("meta", path)[2]


def test_an_analysis_file_is_told_its_keys():
    evidence = {"kind": "meta", "data": STUDIES}
    question = asked(counterprior.run, {"evidence": evidence})
    key = re.search(r"give (.*?) under \[evidence\]", str(question))[1]
    assert tomllib.loads(key) == {"reference": "A"}


@pytest.mark.parametrize(
    ("kind", "text", "python", "r"),
    [
        ("meta", '--column "n = Total N"', 'columns={"n": "Total N"}', 'columns = list(n = "Total N")'),
        ("single_arm", "where={'week': '8'}", "where={'week': '8'}", 'where = list(week = "8")'),
        ("meta", "--no-cumulative.", "cumulative=False.", "cumulative = FALSE."),
        ("meta", "--category a --category b", 'categories=["a", "b"]', 'categories = list("a", "b")'),
        ("trial", "--margin 1e-05 as well", "margin=1e-05 as well", "margin = 1e-05 as well"),
        ("trial", "--treatment and --control", "treatment=… and control=…", "treatment = … and control = …"),
        ("survival", "--event once for each", "event=… as a list", "event = … as a list"),
        ("draws", "--prior-terms none (prior_terms = []).", "prior_terms=[].", "prior_terms = list()."),
        (
            "draws",
            '--fitted-prior "b[1] = flat()"',
            'fitted_priors={"b[1]": "flat()"}',
            'fitted_priors = list("b[1]" = "flat()")',
        ),
    ],
)
def test_each_notation(kind, text, python, r):
    by_flag = {flag: each for each in getattr(counterprior, kind).arguments for flag in flags_of(each)}
    assert [translated(text, by_flag, notation) for notation in (PYTHON, R)] == [python, r]


def test_text_in_the_form_of_the_help_is_taken():
    data = {"k" if header == "events" else header: cells for header, cells in STUDIES.items()}
    typed = counterprior.meta(data, columns="events = k", reference="A", **COMMON)
    assert (
        typed.tables["posterior"] == counterprior.meta(STUDIES, reference="A", **COMMON).tables["posterior"]
    )
    given = {"priors": ["Mine: normal(0, s)", "flat()"], "dials": "s = 0.1 from 0.05 to 1"}
    result = counterprior.trial(measure="MD", estimate=1, se=0.1, **given, **QUICK)
    assert result.fit("Mine")["effect"].mean == pytest.approx(0.5)
    assert result.fit("flat()")["effect"].mean == pytest.approx(1)
    assert counterprior.prior("Mine: beta(2, 8)").tables == counterprior.prior({"Mine": "beta(2, 8)"}).tables


def test_arguments_in_the_order_of_lm_are_explained():
    frame = pd.DataFrame(STUDIES)
    for values, keywords in (("n ~ treatment", frame), {}), (("n ~ treatment",), {"data": frame}):
        with pytest.raises(InputError, match="takes data, then formula first"):
            counterprior.regression(*values, **keywords)


def test_a_function_can_be_sent_to_another_process():
    for function in counterprior.single_arm, counterprior.run:
        assert pickle.loads(pickle.dumps(function)) is function
