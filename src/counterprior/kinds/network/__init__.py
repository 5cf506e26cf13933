"""The kinds `meta` and `network`."""

from counterprior.commands.kind import Kind
from counterprior.kinds.network.evidence import NetworkEvidence
from counterprior.kinds.network.keys import MetaKeys, NetworkKeys
from counterprior.kinds.network.sections import sections

META = Kind(MetaKeys, NetworkEvidence, sections=sections)
NETWORK = Kind(NetworkKeys, NetworkEvidence, sections=sections)
