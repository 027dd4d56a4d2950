"""The tree that DAX and M are parsed to."""

from typing import NamedTuple

from ingest.readers.shared.formula_parser import Parser


class Node(NamedTuple):
    kind: str
    text: str = ""
    args: tuple["Node", ...] = ()


class NodeParser(Parser[Node]):
    def operation(self, operator: str, left: Node, rank: int) -> Node:
        self.next()
        return Node("binary", operator, (left, self.expression(rank)))
