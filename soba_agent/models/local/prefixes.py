"""Which prefixes have their keys and values in the store: a tree with a token at each node."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Node:
    """A token after the tokens of its ancestors."""

    token: int
    slot: int
    siblings: dict[int, "Node"]
    children: dict[int, "Node"] = field(default_factory=dict)
    users: int = 0
    stored: bool = False
    likeliest: int | None = None
    """The greedy next token, once known: a repeated call then costs nothing."""


class PrefixTree:
    """Hands out a fixed number of slots, and takes back the least recently used."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._used = 0
        self._roots: dict[int, Node] = {}
        self._idle: OrderedDict[Node, None] = OrderedDict()

    def extend(self, path: list[Node], tokens: Iterable[int]) -> None:
        """Add tokens to a path. Its nodes keep their slots until it is released."""
        for token in tokens:
            siblings = path[-1].children if path else self._roots
            node = siblings.get(token)
            if node is None:
                node = siblings[token] = Node(token, self._free_slot(), siblings)
            node.users += 1
            self._idle.pop(node, None)
            path.append(node)

    def release(self, path: list[Node]) -> None:
        """Children fall idle before their parents, so only leaves are ever evicted."""
        for node in reversed(path):
            node.users -= 1
            if not node.users:
                self._idle[node] = None

    def _free_slot(self) -> int:
        if self._used < self.capacity:
            self._used += 1
            return self._used - 1
        oldest, _ = self._idle.popitem(last=False)
        del oldest.siblings[oldest.token]
        return oldest.slot
