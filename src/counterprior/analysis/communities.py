"""Gather the priors that an analysis compares: those stated, a named community, or the default."""

from collections.abc import Callable
from functools import partial

from counterprior.analysis.evidence import Evidence
from counterprior.analysis.shorthand import MAIN_PARAMETER
from counterprior.analysis.spec import PriorSpec
from counterprior.errors import InputError, located
from counterprior.priors.language import read_call


def gather_community(evidence: Evidence) -> dict[str, PriorSpec]:
    """The stated priors come first, so the first of them is the primary."""
    stated = dict(evidence.spec.priors)
    if evidence.spec.community:
        with located("community"):
            stated |= {
                name: member
                for name, member in _named(evidence, evidence.spec.community).items()
                if name not in stated
            }
    community = {}
    for name, member in evidence.community(stated).items():
        with located(f'prior "{name}"'):
            community[name] = _with_named_parameters(evidence, member)
    return community


def _named(evidence: Evidence, text: str) -> dict[str, PriorSpec]:
    from counterprior.analysis.experts import expert_community
    from counterprior.analysis.ladder import ladder

    functions: dict[str, Callable[..., dict[str, PriorSpec]]] = {
        "experts": expert_community,
        "default": type(evidence).default_community,
        "ladder": ladder,
        **evidence.communities,
    }
    choices = {name: partial(function, evidence) for name, function in functions.items()}
    return read_call(text, choices, "community", evidence.context(evidence.parameters[0]))


def _with_named_parameters(evidence: Evidence, member: PriorSpec) -> PriorSpec:
    on = dict(member.on)
    if MAIN_PARAMETER in on and MAIN_PARAMETER not in evidence.parameters:
        if not evidence.parameters:
            raise InputError("say which parameter this prior is for.")
        on = {evidence.parameters[0]: on.pop(MAIN_PARAMETER), **on}
    for parameter in on:
        evidence.require_parameter(parameter)
    return member.model_copy(update={"on": on})
