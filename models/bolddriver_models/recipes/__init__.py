"""Resolving a request: filling in every field that it leaves out, or saying why it cannot work.

A *request* holds the settings that a person posted, and a *spec* holds all of a job's settings. A *recipe* is
a set of defaults that makes the one into the other, and there is a recipe for each type of network.

`resolve` is the way in. It works mostly from the descriptions of the table's columns and trains nothing, so
the API can refuse a bad request at once. A refusal is a `SpecError`, which carries a JSON Pointer to the
field at fault. A choice that the person should hear of, such as a column that was left out, is reported as a
`Finding`.
"""

from typing import NamedTuple

from bolddriver_answers.findings import Finding

from ..core.partial import given
from ..spec import JobRequest, Spec
from ..spec.networks import Mlp, Tabular
from .base import Recipe
from .budget import with_varied_fields
from .cascade import CascadeRecipe
from .conflicts import check_conflicts, check_target_range, unused_class_weights
from .context import JobContext
from .grouping import group_by_entity
from .monotone import with_monotone_guarantee
from .ordering import order_validation
from .parent import inherit, inherit_row_weights
from .roles import assign_roles, check_validation_data
from .size import Footprint, check_size
from .tabular import TabularRecipe

RECIPES: dict[str, type[Recipe]] = {"tabular": TabularRecipe, "mlp": Recipe, "cascade": CascadeRecipe}


class Resolved(NamedTuple):
    """A request's complete spec, what the person should know about it, and the memory that it will take."""

    spec: Spec
    findings: list[Finding]
    footprint: Footprint


def resolve(request: JobRequest, context: JobContext) -> Resolved:
    """Completes a request for the table in `context`, and raises `SpecError` if it cannot work.

    The spec that results can itself be posted as a request, and then resolves to the same spec.
    """
    findings: list[Finding] = []
    request = inherit_row_weights(request, context, findings)
    context = context.without_weightless_rows(request.row_weights)
    as_posted = request
    request = group_by_entity(order_validation(request, context, findings), as_posted, context, findings)
    if context.parent:  # The job continues an earlier model, and must keep its layers and columns.
        request = inherit(request, context.parent, context)
    roles = assign_roles(request, context, findings)
    if context.validation:  # A second table is to score the model.
        check_validation_data(request, roles, context.validation)
    recipe = RECIPES[network_type(request)](request, roles, findings, context.limits.max_epochs)
    spec = with_monotone_guarantee(recipe.spec(), as_posted, roles, context)
    check_conflicts(spec, roles)
    check_target_range(spec, context)
    recipe.check(spec)
    spec = with_varied_fields(spec, request)
    footprint = check_size(spec, roles, context)
    findings += unused_class_weights(spec, context)
    return Resolved(spec, findings, footprint)


def network_type(request: JobRequest) -> str:
    """Returns the type of network that the request names, or else the one that its other fields imply.

    A network field that only `tabular` or only `mlp` has decides first. Failing that, someone who names an
    optimizer's `type` or asks for `bayesian` wants to see that method at work, and so gets the plain `mlp`.
    Everyone else gets `tabular`. A `cascade` is never implied.
    """
    network = given(request.network)
    if "type" in network:
        return network["type"]
    if network.keys() - Mlp.model_fields.keys():
        return "tabular"
    has_mlp_field = network.keys() - Tabular.model_fields.keys()
    names_a_method = "type" in given(request.optimizer) or given(request.regularization).get("bayesian")
    return "mlp" if has_mlp_field or names_a_method else "tabular"
