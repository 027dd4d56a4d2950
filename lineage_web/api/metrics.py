"""The route that Prometheus scrapes."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from prometheus_client import CollectorRegistry, generate_latest
from rest_framework.request import Request
from rest_framework.views import APIView

from lineage_web.models.rights import Right
from lineage_web.operations.metrics import Metrics


class MetricsView(APIView):
    needs = Right.METRICS

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A scraper accepts only text, while a refusal is JSON like any other."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(summary="Gauges for Prometheus", tags=["operations"], responses={(200, "text/plain"): str})
    def get(self, request: Request) -> HttpResponse:
        registry = CollectorRegistry()
        registry.register(Metrics())
        return HttpResponse(generate_latest(registry), "text/plain; version=0.0.4; charset=utf-8")
