"""One route for each question."""

from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import extend_schema
from msgspec import Struct
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from graph.core import results
from graph.core.collector import without_collections
from graph.impact.blast_radius import impact
from graph.impact.results import ChangeType, Impact
from graph.lookup.search import search
from graph.lookup.stored_graph import StoredGraph
from graph.questions import dashboards
from graph.questions.detail import detail
from graph.questions.links import for_links
from graph.questions.outline import WalkOutline, outline
from graph.questions.walk import Walk, walk
from lineage_web.api.access import rights_of
from lineage_web.api.errors import Refusal
from lineage_web.demo.building import demo_cases
from lineage_web.models.rights import Right


class PeriodQuery(serializers.Serializer):
    ref = serializers.CharField(
        help_text="A table, a column, a dbt unique id or a title; any unique ending will do."
    )
    period = serializers.CharField(required=False, help_text="A day, an hour or FROM..TO.")


class MomentQuery(PeriodQuery):
    as_of = serializers.CharField(required=False, help_text="Show the graph as it was at this time.")


class WalkQuery(MomentQuery):
    symptom = serializers.ChoiceField(list(results.Symptom), required=False)
    versus = serializers.CharField(
        required=False, help_text="Another number that this one should agree with."
    )


class OutlineQuery(WalkQuery):
    hop = serializers.CharField(required=False, help_text="A hop to give in full, as the start is.")


class ImpactQuery(MomentQuery):
    change = serializers.ChoiceField(list(ChangeType), required=False)
    to = serializers.CharField(required=False, help_text="The new name or type.")


class SearchQuery(serializers.Serializer):
    q = serializers.CharField(allow_blank=True, help_text="Part of a name, or a dashboard's URL.")


def question(
    name: str,
    answer: Callable[..., Struct],
    query: type[serializers.Serializer] | None,
    result: type[Struct],
    summary: str,
    with_figures: bool = False,
) -> Callable[..., Any]:
    """With `with_figures`, the answer is told whether the user may see the warehouse's figures."""
    refusals = dict.fromkeys((400, 404, 409), Refusal)

    @extend_schema(
        operation_id=name,
        summary=summary,
        tags=["questions"],
        parameters=[query] if query else [],
        responses={200: result, **refusals},
    )
    @api_view(["GET"])
    def view(request: Request) -> Response:
        asked = (query or serializers.Serializer)(data=request.query_params)
        asked.is_valid(raise_exception=True)
        allowed = {"figures": Right.PROBE in rights_of(request)} if with_figures else {}
        with without_collections():
            return Response(answer(**asked.validated_data, **allowed))

    return view


walk_view = question(
    "walk",
    for_links(walk),
    WalkQuery,
    Walk,
    "Walk a number back, and rank the suspects",
    with_figures=True,
)
outline_view = question(
    "walk_outline",
    lambda hop="", **asked: outline(for_links(walk)(**asked), hop),
    OutlineQuery,
    WalkOutline,
    "The same walk in short, with only a few hops in full",
    with_figures=True,
)
impact_view = question("impact", for_links(impact), ImpactQuery, Impact, "What a table or column feeds")
node_view = question("node", detail, MomentQuery, results.NodeDetail, "One node's columns, SQL and history")
dashboard_view = question(
    "dashboard", dashboards.dashboard, PeriodQuery, results.Dashboard, "A dashboard's tiles"
)
search_view = question(
    "search", lambda q: search(StoredGraph(), q), SearchQuery, results.Search, "Find by name"
)


@extend_schema(
    operation_id="overview", summary="Dashboards and totals", tags=["questions"], responses=results.Overview
)
@api_view(["GET"])
def overview_view(request: Request) -> Response:
    overview = dashboards.overview()
    overview.cases = demo_cases()
    overview.user = request.user.get_username()
    overview.rights = sorted(rights_of(request))
    return Response(overview)
