"""From a prior file's tables to its findings."""

from dataclasses import replace
from typing import Any

from counterprior.analysis.schema import validate
from counterprior.commands.prior.claims import describe_claims, describe_heterogeneity
from counterprior.commands.prior.spec import PriorFile
from counterprior.commands.prior.subjects import SUBJECTS, Subject, implied_subject
from counterprior.commands.record import record_run
from counterprior.distributions import Distribution
from counterprior.errors import InputError, located, suggestion
from counterprior.findings import Findings, Part
from counterprior.inputs.files import Files
from counterprior.priors.context import Unit
from counterprior.priors.language import PriorLike, Recipe, resolve, text_of


def describe_priors(document: dict[str, Any], files: Files, text: str | None = None) -> Findings:
    spec = validate(PriorFile, document)
    for name, prior in spec.priors.items():
        if not isinstance(prior, str | Recipe | Distribution):
            raise InputError(
                f'priors.{name} should be a prior in quotes, such as "normal(0, 1)", but is {prior!r}.'
            )
    findings = Findings(spec.title or "What the prior says", "prior")
    if spec.inputs:
        from counterprior.commands.prior.published_inputs import describe_inputs

        describe_inputs(spec, spec.inputs, files, findings)
    if spec.regression:
        from counterprior.commands.prior.many_predictors import describe_regression

        describe_regression(spec, spec.regression, files, findings)
    elif spec.priors or spec.experts:
        _describe_single_parameter(spec, files, findings)
    if spec.tau is not None:
        describe_heterogeneity(spec, f"τ = {spec.tau:g}", spec.tau, findings)
    if not findings.tables:
        raise InputError(
            'there is nothing to describe. Give a prior such as "sceptical(0.81)", a table, or a number of predictors.'
        )
    confidential = spec.regression is not None
    return record_run(
        findings, document, files, text, level=spec.level, seed=spec.seed, confidential=confidential
    )


def _describe_single_parameter(spec: PriorFile, files: Files, findings: Findings) -> None:
    subject = _subject(spec, files, findings)
    stated: dict[str, PriorLike] = dict(spec.priors)
    if spec.experts:
        from counterprior.commands.prior.experts import describe_experts

        stated |= describe_experts(spec.experts, subject, findings)
    resolved = {}
    for name, prior in stated.items():
        with located(f'prior "{name}"'):
            resolved[name] = text_of(prior), resolve(prior, subject.context)
    describe_claims(spec, subject, resolved, findings)
    for warning in subject.context.warnings:
        findings.warn(warning)


def _subject(spec: PriorFile, files: Files, findings: Findings) -> Subject:
    name = spec.on
    if name is None:
        texts = [text for prior in spec.priors.values() if (text := text_of(prior)).endswith(")")]
        implied = {implied_subject(text, files) for text in texts} - {"value"}
        if len(implied) > 1:
            raise InputError(
                f'these priors seem to be about different things. Say which with "on": {", ".join(SUBJECTS)}.'
            )
        name = implied.pop() if implied else "value"
        if name != "value":
            taken = (
                "a positive quantity" if name == "cost" else name if name == "heterogeneity" else f"a {name}"
            )
            findings.say(f'This is read as a prior on {taken}; "on" chooses another subject.', Part.DETAIL)
    if name not in SUBJECTS:
        raise InputError(f'a prior cannot be on "{name}". {suggestion(name, SUBJECTS)}')
    subject = SUBJECTS[name]
    unit = Unit("patients", "normal", spec.sd) if spec.sd else subject.context.unit
    return replace(subject, context=replace(subject.context, files=files, warnings=[], unit=unit))
