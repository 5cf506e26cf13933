"""The kinds `meta` and `network`."""

from counterprior.commands.kind import Kind
from counterprior.findings.table import declared_in
from counterprior.kinds.network import tables
from counterprior.kinds.network.adjusted import add_adjustment, unless_adjusted
from counterprior.kinds.network.answers import add_absolute_effects, add_non_inferiority
from counterprior.kinds.network.inconsistency import check_consistency
from counterprior.kinds.network.keys import MetaKeys, NetworkKeys
from counterprior.kinds.network.model_fit import add_model_fit
from counterprior.kinds.network.questions import confirm_priors, load_network
from counterprior.kinds.network.results import add_results
from counterprior.kinds.network.sections import sections
from counterprior.kinds.network.sensitivity import compare_priors, compare_references
from counterprior.kinds.network.subgroups import add_subgroups
from counterprior.kinds.network.thresholds import add_thresholds

_STAGES = (
    confirm_priors,
    add_non_inferiority,
    add_results,
    add_absolute_effects,
    add_subgroups,
    add_model_fit,
    compare_priors,
    unless_adjusted(compare_references),
    unless_adjusted(check_consistency),
    unless_adjusted(add_thresholds),
    add_adjustment,
)

META = Kind(MetaKeys, load_network, _STAGES, declared_in(tables), sections)
NETWORK = Kind(NetworkKeys, load_network, _STAGES, declared_in(tables), sections)
