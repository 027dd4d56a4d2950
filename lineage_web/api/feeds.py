"""Routes for the sources page: how each feed stands, and what a person can do about it."""

from collections.abc import Callable

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from ingest.feeds import actions
from ingest.feeds.results import Feeds
from lineage_web.api.errors import Refusal


class FeedSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=1000)


class DecisionSerializer(FeedSerializer):
    hold = serializers.CharField(max_length=32, help_text="The id of the hold that was looked at.")


class RetirementSerializer(serializers.Serializer):
    source = serializers.CharField(max_length=4000, help_text="Its key or label.")  # type: ignore[assignment]


@extend_schema(tags=["feeds"])
class FeedsView(APIView):
    @extend_schema(operation_id="feeds", summary="Each feed's last success, age and error", responses=Feeds)
    def get(self, request: Request) -> Response:
        return Response(actions.feeds())


def _action(
    name: str, summary: str, body: type[serializers.Serializer], do: Callable[..., object]
) -> Callable[..., HttpResponseBase]:
    """`do` takes the user's name, then the body's fields."""

    class Action(APIView):
        @extend_schema(
            tags=["feeds"],
            operation_id=name,
            summary=summary,
            request=body,
            responses={204: None, 400: Refusal, 409: Refusal},
        )
        def post(self, request: Request) -> Response:
            asked = body(data=request.data)
            asked.is_valid(raise_exception=True)
            try:
                do(request.user.get_username(), **asked.validated_data)
            except actions.BadAction as error:
                return Response(Refusal(str(error), []), 409)
            return Response(status=204)

    return Action.as_view()


pull_view = _action(
    "pull_feed", "Make a feed due now", FeedSerializer, lambda _, name: actions.pull_soon(name)
)
accept_view = _action(
    "accept_pull", "Accept a held pull", DecisionSerializer, lambda _, **held: actions.accept(**held)
)
discard_view = _action(
    "discard_pull", "Discard a held pull", DecisionSerializer, lambda _, **held: actions.discard(**held)
)
retire_view = _action(
    "retire_source",
    "End what a source says, keeping its history",
    RetirementSerializer,
    lambda by, source: actions.retire(source, by),
)
