import pytest

from ingest.readers.kafka_connect.documents import connectors_in
from ingest.readers.shared.files import BadInput
from tests.support import file_set


def settings(text):
    (file,) = file_set({"sink.properties": "connector.class=S3SinkConnector\n" + text})
    return connectors_in(file)[0].settings


@pytest.mark.parametrize(
    ("written", "topics"),
    [
        ("topics = a  \n", "a"),
        ("topics=a,\\ \n   b", "a,b"),
        ("! note\\\ndebezium.source.topics: caf\\u00e9", "café"),
        ("topics=\\ud83d\\ude00", "\N{GRINNING FACE}"),
    ],
)
def test_a_value_is_read_however_it_is_spelled(written, topics):
    assert settings(written)["topics"] == topics


def test_an_escape_that_java_refuses_names_its_line_and_not_the_value():
    with pytest.raises(BadInput, match="four hex digits") as refused:
        settings("topics=a\npassword=x\\usecret\n")
    assert refused.value.line == 3
    assert "secr" not in refused.value.message
