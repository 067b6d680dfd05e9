"""From a request to a spec with every field filled in, or to the reason why it cannot work."""

from typing import NamedTuple

from bolddriver_answers.findings import Finding

from ..core.partial import given
from ..spec import JobRequest, Spec
from ..spec.networks import Mlp, Tabular
from .base import Recipe
from .budget import with_varied_fields
from .cascade import CascadeRecipe
from .conflicts import check_class_weights, check_conflicts, check_signs
from .context import JobContext
from .mlp import MlpRecipe
from .ordering import order_validation
from .parent import inherit
from .roles import assign_roles, check_validation_data
from .size import Footprint, check_size
from .tabular import TabularRecipe

RECIPES: dict[str, type[Recipe]] = {"tabular": TabularRecipe, "mlp": MlpRecipe, "cascade": CascadeRecipe}


class Resolved(NamedTuple):
    spec: Spec
    findings: list[Finding]
    footprint: Footprint


def resolve(request: JobRequest, context: JobContext) -> Resolved:
    """Raises `SpecError` for what cannot work. Resolving the result again changes nothing."""
    findings: list[Finding] = []
    request = order_validation(request, context, findings)
    if context.parent:
        request = inherit(request, context.parent, context)
    roles = assign_roles(request, context, findings)
    if context.validation:
        check_validation_data(request, roles, context.validation)
    recipe = RECIPES[network_type(request)](request, roles, findings)
    spec = recipe.spec()
    check_conflicts(spec, roles)
    check_signs(spec, context)
    recipe.check(spec)
    spec = with_varied_fields(spec, request)
    footprint = check_size(spec, roles, context)
    check_class_weights(spec, context)
    return Resolved(spec, findings, footprint)


def network_type(request: JobRequest) -> str:
    """`tabular`, unless the request names another type or something that calls for the textbook network."""
    network = given(request.network)
    if "type" in network:
        return network["type"]
    if network.keys() - Mlp.model_fields.keys():
        return "tabular"
    is_textbook = (
        network.keys() - Tabular.model_fields.keys()
        or "type" in given(request.optimizer)
        or given(request.regularization).get("bayesian")
    )
    return "mlp" if is_textbook else "tabular"
