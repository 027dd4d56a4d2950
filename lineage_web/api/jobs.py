"""Uploads, and the jobs that ingest them."""

from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers, viewsets
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from graph.sql import dialect_named
from ingest.models import Job
from ingest.pipeline.summary import Summary
from lineage_web.api.access import rights_of
from lineage_web.api.errors import Refusal
from lineage_web.jobs import uploads
from lineage_web.models import Token
from lineage_web.models.rights import Right


@extend_schema_field(Summary)  # type: ignore[arg-type]
class SummaryField(serializers.JSONField):
    pass


class JobSerializer(serializers.ModelSerializer):
    summary = SummaryField(allow_null=True)

    class Meta:
        model = Job
        exclude = ["heartbeat_at", "sender"]
        read_only_fields = ["name", "status", "step", "done", "total", "error", "finished_at"]


@extend_schema_field({"type": "string", "format": "binary"})
class UploadField(serializers.FileField):
    pass


class UploadSerializer(serializers.Serializer):
    file = serializers.ListField(
        child=UploadField(max_length=255, allow_empty_file=True),
        allow_empty=False,
        help_text="A file in any format that Walkback reads, or a zip. Several are one ingest.",
    )
    dialect = serializers.CharField(default="", allow_blank=True)
    source = serializers.CharField(default="", allow_blank=True, max_length=200)  # type: ignore[assignment]
    accept = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=64,
        help_text="The id of a hold to let through, or true for any.",
    )

    def validate_file(self, files: list[UploadedFile]) -> list[UploadedFile]:
        if len({each.name for each in files}) < len(files):
            raise serializers.ValidationError(
                "Two of the files have one name. Rename one, or zip their folders."
            )
        return files

    def validate_dialect(self, name: str) -> str:
        dialect = dialect_named(name) if name else ""
        if dialect is None:
            raise serializers.ValidationError(f"{name!r} is not a SQL dialect that Walkback knows.")
        return dialect


@extend_schema(tags=["ingest"])
class Jobs(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    queryset = Job.objects.none()
    serializer_class = JobSerializer
    parser_classes = [MultiPartParser]
    filterset_fields = ["status"]

    def needs(self, request: Request) -> Right:
        """A token that may only ingest can still learn how its own upload ended."""
        follows_own = self.action == "retrieve" and Right.READ not in rights_of(request)
        return Right.INGEST if self.action == "create" or follows_own else Right.READ

    def get_queryset(self) -> QuerySet[Any]:
        uploads.fail_abandoned()
        every = Job.objects.order_by("-id")
        return (
            every if Right.READ in rights_of(self.request) else every.filter(sender=sender_of(self.request))
        )

    @extend_schema(
        summary="Upload files to ingest",
        request=UploadSerializer,
        responses={202: JobSerializer, 400: Refusal, 413: Refusal},
    )
    def create(self, request: Request) -> Response:
        limit = settings.WALKBACK_MAX_UPLOAD_BYTES
        if int(request.headers.get("Content-Length") or 0) > limit:
            return Response(
                Refusal(f"An upload may be {limit // 2**20} MB at most. Use walkback ingest.", []), 413
            )
        upload = UploadSerializer(data=request.data)
        upload.is_valid(raise_exception=True)
        files = [(each.name, each.read()) for each in upload.validated_data.pop("file")]
        who = {"uploader": request.user.get_username(), "discreet": Right.READ not in rights_of(request)}
        job = uploads.submit(uploads.Upload(files, **upload.validated_data | who), sender_of(request))
        return Response(JobSerializer(job).data, 202)


def sender_of(request: Request) -> str:
    return f"token {request.auth.pk}" if isinstance(request.auth, Token) else request.user.get_username()
