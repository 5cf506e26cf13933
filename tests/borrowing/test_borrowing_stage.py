"""What the stage on borrowing says where it has no exact answer."""

import json

import counterprior
from counterprior.report.sections.guidance import guidance


def trial(**priors):
    arms = {"treatment": {"events": 10, "n": 50}, "control": {"events": 20, "n": 50}}
    evidence = {"kind": "trial", "measure": "OR", **arms}
    return counterprior.run(
        {"evidence": evidence, "question": {"better": "lower"}, "priors": {"Earlier": priors}}
    )


def test_one_arm_does_not_stand_for_both_in_what_a_prior_on_overall_lends():
    (row,) = trial(overall="robust(beta(6, 14), beta(1, 1))").tables["borrowing"]
    assert row["size"] == 100
    assert row["borrowed"] is None


def test_the_reason_for_no_design_is_shown_under_its_own_name_and_that_of_stored_results(tmp_path):
    result = trial(effect="robust(normal(-0.5, 0.2), normal(0, 2))")
    assert "scenarios" not in result.tables
    stored = result.as_json()
    stored["tables"]["scenarios"] = [{"note": stored["tables"].pop("design_unavailable")[0]["note"]}]
    (path := tmp_path / "stored.json").write_text(json.dumps(stored))
    for each in (result, counterprior.load(path)):
        answers = dict(guidance(each.findings).blocks[1].rows)
        assert "two arms with a prior on each" in answers["Operating characteristics"].text
    assert counterprior.run(path).provenance["agrees"]
