"""OpenLineage's pairs of namespace and name, in our spelling."""

import re
from functools import lru_cache
from typing import Any

from graph.core.names import Kind, join_name, prefixed, split_name
from graph.sql import dialect_named
from ingest.readers.shared.events import Name
from ingest.readers.shared.files import BadInput
from ingest.readers.shared.loose_json import mapping, text

MAX_NAME_BYTES = 1000
"""PostgreSQL cannot index much more than two of these together."""
MODEL_STORES = frozenset({"mlflow", "models", "sagemaker", "wandb", "vertexai"})
FEATURE_STORES = frozenset({"feast", "tecton", "hopsworks", "featurestore"})
_FILE_STORES = frozenset(
    {"file", "s3", "gs", "hdfs", "dbfs", "abfs", "abfss", "wasb", "wasbs", "adl", "oss", "ftp", "sftp"}
)
_BROKERS = frozenset({"kafka", "pubsub", "pulsar", "kinesis", "eventhubs", "nats", "rabbitmq", "amqp"})
_SAME_STORE = {"s3a": "s3", "s3n": "s3", "gcs": "gs"}
_LOGIN = re.compile(r"(?<=://).*@", re.S)
_ORACLE_LOGIN = re.compile(r"(?<=:)\w+/[^@]*@")
_AZURE_CONTAINER = re.compile(r"(?:abfss?|wasbs?)://[^:@/]*@[^@]*$")
_OPTIONS = re.compile(r"[?;][^=/]*=.*", re.S)
_PARTITION = re.compile(r"[^=]+=.*|_SUCCESS|part-\d{5}.*")
_DATE = re.compile(
    r"(?<![0-9A-Za-z])(?:(?:19|20)\d\d([-/_]?)(?:0[1-9]|1[0-2])\1(?:[0-2]\d|3[01])"
    r"(?:[T_/-]?\d\d(?:[:-]?\d\d){0,2}Z?)?|1\d{9}(?:\d{3})?)(?![0-9A-Za-z])"
)


def name_in(record: Any, what: str) -> Name:
    found = mapping(record)
    namespace, name = (text(found.get(key)).strip() for key in ("namespace", "name"))
    if not name.strip('."`[] '):
        raise BadInput(f"{what} has no name")
    return _name(namespace, name) if len(namespace) + len(name) <= 2 * MAX_NAME_BYTES else _too_long()


@lru_cache(maxsize=2**14)
def _name(namespace: str, name: str) -> Name:
    parts = [" ".join(without_credentials(each).splitlines()) for each in (namespace, name)]
    return Name(*parts) if len("".join(parts).encode()) <= MAX_NAME_BYTES else _too_long()


def _too_long() -> Name:
    raise BadInput(f"a namespace and name together are over the limit of {MAX_NAME_BYTES:,} bytes")


def without_credentials(address: str) -> str:
    """
    >>> without_credentials("mssql://etl:p@ss/1@db:1433;password=x"), without_credentials("a.csv?sig=1")
    ('mssql://db:1433', 'a.csv')
    """
    # A password may hold `?` or `;`, and an option `@`: cut the options only where no login spans them.
    if not re.match(r"[^/]*//[^:/@]*:(?!\d+(?:[/;?]|$)).*@", address, re.S):
        address = _OPTIONS.sub("", address)
    if "oracle" in address:
        address = _ORACLE_LOGIN.sub("", address) if "://" not in address else address
    if not _AZURE_CONTAINER.match(address):
        address = _LOGIN.sub("", address)
    return _OPTIONS.sub("", address)


def platform(namespace: str) -> str:
    """
    >>> platform("jdbc:postgresql://db"), platform("s3a://lake"), platform("arn:aws:glue:eu-west-1:7")
    ('postgresql', 's3', 'glue')
    """
    scheme = namespace.lower().removeprefix("jdbc:").removeprefix("arn:aws:").partition(":")[0]
    return _SAME_STORE.get(scheme, scheme)


def dialect_of(namespace: str) -> str:
    return dialect_named(platform(namespace)) or ""


@lru_cache(maxsize=2**14)
def spelled(dataset: Name) -> tuple[str, str]:
    """Its name, and the partition that was cut from a path so that each day is not a new node.

    >>> spelled(Name("s3a://lake", "/orders/dt=2024-03-21/")), spelled(Name("bigquery", "P.Shop.Orders"))
    (('file:s3://lake/orders', 'dt=2024-03-21'), ('p.shop.orders', ''))
    >>> spelled(Name("gs://in", "2024/03/21/orders.csv"))
    ('file:gs://in/{date}/orders.csv', '2024/03/21')
    """
    namespace, name, store = dataset.namespace, dataset.name, platform(dataset.namespace)
    if store in _BROKERS:
        return prefixed(Kind.TOPIC, name.removeprefix("topic:").removeprefix("stream/")), ""
    if store == "glue":
        return join_name(name.removeprefix("table/").replace("/", ".").split(".")) or "table", ""
    if store in FEATURE_STORES:
        # Its own schema keeps a feature table apart from the warehouse table of the same name.
        return join_name([store, *split_name(name.replace("/", ".").replace(":", "."))]), ""
    if store in _FILE_STORES or store in MODEL_STORES or "/" in name:
        return _file(namespace, name, store)
    # A colon would read as a kind's prefix; BigQuery's old `project:dataset` has one.
    return join_name(part.strip() for part in split_name(name.replace(":", "."))) or "table", ""


def _file(namespace: str, name: str, store: str) -> tuple[str, str]:
    segments = name.rstrip("/").split("/")
    kept = len(segments)
    while kept > 1 and segments[kept - 2] and _PARTITION.fullmatch(segments[kept - 1]):
        kept -= 1
    path = "/".join(segments[:kept])
    partition = [found[0] for found in _DATE.finditer(path)] + [s for s in segments[kept:] if "=" in s]
    path = _DATE.sub("{date}", path)
    if "://" not in path and store != "file" and namespace:
        place = namespace.partition("://")[2].rstrip("/")
        path = f"{f'{store}://{place}' if place else namespace}/{path.lstrip('/')}".rstrip("/")
    return prefixed(Kind.FILE, path or "/"), "/".join(partition)
