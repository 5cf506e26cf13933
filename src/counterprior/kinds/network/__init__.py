"""The kinds `meta` and `network`."""

from counterprior.commands.kind import Kind
from counterprior.findings.table import declared_in
from counterprior.kinds.network import tables
from counterprior.kinds.network.answers import add_absolute_effects, add_non_inferiority
from counterprior.kinds.network.inconsistency import check_consistency
from counterprior.kinds.network.keys import MetaKeys, NetworkKeys
from counterprior.kinds.network.questions import confirm_priors, load_network
from counterprior.kinds.network.results import add_results
from counterprior.kinds.network.sections import sections
from counterprior.kinds.network.sensitivity import compare_priors

_STAGES = (
    confirm_priors,
    add_non_inferiority,
    add_results,
    add_absolute_effects,
    compare_priors,
    check_consistency,
)

META = Kind(MetaKeys, load_network, _STAGES, declared_in(tables), sections)
NETWORK = Kind(NetworkKeys, load_network, _STAGES, declared_in(tables), sections)
