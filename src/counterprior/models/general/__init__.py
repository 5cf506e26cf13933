"""Any model of named parameters and a vectorised log likelihood. `GeneralModel` has an example."""

from counterprior.models.general.fit import GeneralFit
from counterprior.models.general.model import GeneralModel
from counterprior.models.general.parameters import Parameter
from counterprior.models.general.values import Quantity, columns, in_chunks

__all__ = ["GeneralFit", "GeneralModel", "Parameter", "Quantity", "columns", "in_chunks"]
