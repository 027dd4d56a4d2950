"""The routes, with Marquez's parameters, paging and errors."""

import re
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from ingest.readers.shared.events import Name
from lineage_web.api.errors import Refusal
from lineage_web.api.marquez import graphs
from lineage_web.api.marquez.catalog import Catalog, Json
from lineage_web.api.openlineage import OneEvent
from lineage_web.models.rights import Right

_COLLECTION = re.compile(r"(?=/(datasets|jobs)(?:/(.*))?$)")


class MarquezPage(serializers.Serializer):
    limit = serializers.IntegerField(min_value=0, default=100)
    offset = serializers.IntegerField(min_value=0, default=0)
    lastRunStates = serializers.ListField(child=serializers.CharField(), default=list, help_text="For jobs.")


class MarquezNode(serializers.Serializer):
    nodeId = serializers.RegexField(r"^(dataset|datasetField|job|run):", max_length=1500)
    depth = serializers.IntegerField(default=20)


class MarquezColumn(MarquezNode):
    withDownstream = serializers.BooleanField(default=False)


def _documented(name: str, summary: str, query: type[serializers.Serializer]) -> Any:
    return extend_schema(
        operation_id=f"marquez_{name}",
        summary=summary,
        tags=["marquez"],
        parameters=[query],
        responses={200: OpenApiTypes.OBJECT, 400: Refusal, 404: Refusal},
    )


class _Route(APIView):
    def asked(self, query: type[serializers.Serializer]) -> Json:
        asked = query(data=self.request.query_params)
        asked.is_valid(raise_exception=True)
        return dict(asked.validated_data)

    def page(self, items: list[Any]) -> list[Any]:
        asked = self.asked(MarquezPage)
        return items[asked["offset"] :][: asked["limit"]]

    def jobs(self, catalog: Catalog, namespace: str | None = None) -> Response:
        states = [each.upper() for each in self.asked(MarquezPage)["lastRunStates"]]
        jobs = [job for name, job in sorted(catalog.jobs.items()) if namespace in (None, name.namespace)]
        jobs = [
            job for job in jobs if not (states and job["latestRun"]) or job["latestRun"]["state"] in states
        ]
        jobs.sort(key=lambda job: job["updatedAt"], reverse=True)
        return Response({"jobs": self.page(jobs), "totalCount": len(jobs)})

    def handle_exception(self, exc: Exception) -> Response:
        response = super().handle_exception(exc)
        if isinstance(response.data, dict) and self.request.method in SAFE_METHODS:
            response.data |= {"code": response.status_code, "message": response.data["detail"]}
        return response


class Namespaces(_Route):
    @_documented("namespaces", "Namespaces, as Marquez lists them", MarquezPage)
    def get(self, request: Request) -> Response:
        return Response({"namespaces": self.page(list(Catalog().namespaces().values()))})


class InNamespace(_Route):
    @_documented("namespace", "NAMESPACE, NAMESPACE/datasets[/NAME] or NAMESPACE/jobs[/NAME]", MarquezPage)
    def get(self, request: Request, id: str) -> Response:
        """A server decodes `%2F` before a route is chosen, so the known namespaces say where one ends."""
        catalog = Catalog()
        namespaces = catalog.namespaces()
        missing = f"Namespace '{_COLLECTION.split(id)[0]}' not found."
        if known := namespaces.get(id):
            return Response(known)
        for found in _COLLECTION.finditer(id):
            namespace, kind, own = id[: found.start()], found[1], found[2]
            name = Name(namespace, own or "")
            if kind == "jobs" and name in catalog.jobs:
                return Response(catalog.jobs[name])
            if kind == "datasets" and (name := catalog.symlinks.get(name, name)) in catalog.datasets:
                return Response(graphs.with_column_lineage(catalog, name))
            if namespace in namespaces and own:
                missing = f"{kind[:-1].title()} '{own}' not found."
            elif namespace in namespaces:
                return self.jobs(catalog, namespace) if kind == "jobs" else self._datasets(catalog, namespace)
        if known := namespaces.get(id.removesuffix("/")):
            return Response(known)
        raise NotFound(missing)

    def _datasets(self, catalog: Catalog, namespace: str) -> Response:
        names = sorted(
            n for n, each in catalog.datasets.items() if n.namespace == namespace and not each["deleted"]
        )
        datasets = [graphs.with_column_lineage(catalog, name) for name in self.page(names)]
        return Response({"datasets": datasets, "totalCount": len(names)})


class Jobs(_Route):
    @_documented("jobs", "The jobs of every namespace, as Marquez lists them", MarquezPage)
    def get(self, request: Request) -> Response:
        return self.jobs(Catalog())


class Lineage(_Route, OneEvent):
    """Marquez reads lineage at the address where OpenLineage posts events."""

    def needs(self, request: Request) -> Right:  # type: ignore[override]
        return Right.READ if request.method in SAFE_METHODS else OneEvent.needs

    def get_authenticators(self) -> list[Any]:
        reads = getattr(self.request, "method", None) in SAFE_METHODS
        return [each() for each in (APIView if reads else OneEvent).authentication_classes]

    @_documented("lineage", "Jobs and datasets around one, as Marquez gives them", MarquezNode)
    def get(self, request: Request) -> Response:
        asked = self.asked(MarquezNode)
        return Response({"graph": graphs.lineage(Catalog(), asked["nodeId"], asked["depth"])})


class ColumnLineage(_Route):
    @_documented("column_lineage", "Column lineage, as Marquez gives it", MarquezColumn)
    def get(self, request: Request) -> Response:
        asked = self.asked(MarquezColumn)
        graph = graphs.column_lineage(Catalog(), asked["nodeId"], asked["depth"], asked["withDownstream"])
        return Response({"graph": graph})
