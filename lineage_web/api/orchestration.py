"""What an orchestrator asks: whether to run, and how long runs take."""

from rest_framework import serializers

from graph.questions.gate import Gate, gate
from graph.questions.run_times import Durations, durations
from lineage_web.api.questions import MomentQuery, PeriodQuery, question


class GateQuery(PeriodQuery):
    period = serializers.CharField(help_text="A day, an hour or FROM..TO.")
    strict = serializers.BooleanField(default=False, help_text="Also hold for a model with no evidence.")


gate_view = question("gate", gate, GateQuery, Gate, "Whether anything upstream is failing or late")


durations_view = question("durations", durations, MomentQuery, Durations, "Run times and the critical path")
