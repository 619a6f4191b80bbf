"""Laying out the task graph: each task to the right of the one that planned it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from graphlib import TopologicalSorter
from operator import or_

from liza.model.task import Task
from liza.util.record import Record

_WIDTH, _HEIGHT = 150, 38  # Of a labelled box.
_ACROSS, _DOWN = 178, 48  # From one such box to the next.
_DOT, _DOT_STEP = 16, 20
_PAGE = 1120  # Its width.
_LABELLED = 60  # In a larger goal, tasks that planned nothing shrink to dots.

Children = Mapping[str | None, Sequence[Task]]


class Box(Record, frozen=True):
    task: Task
    x: int
    y: int
    width: int = _WIDTH
    height: int = _HEIGHT

    @property
    def labelled(self) -> bool:
        return self.width == _WIDTH


class Edge(Record, frozen=True):
    kind: str  # planned or needs; a `quiet` one is drawn only while one of its ends is pointed at.
    source: str
    target: str
    path: str


def children_by_parent(tasks: Iterable[Task]) -> Children:
    """Each task's children, with the roots under None. A task with several parents goes under the last."""
    children: dict[str | None, list[Task]] = defaultdict(list)
    earlier: set[str] = set()  # A successor takes over the parents of what it replaces, and may be older than they are.
    for task in tasks:
        parent = next((name for name in reversed(task.parent_tasks) if name in earlier), None)
        children[parent].append(task)
        earlier.add(task.id)
    return dict(children)


class Graph:
    def __init__(self, tasks: Mapping[str, Task]) -> None:
        self.boxes: dict[str, Box] = {}
        self._children = children_by_parent(tasks.values())
        self._crowded = len(tasks) > _LABELLED
        self._parents = {name for task in tasks.values() for name in task.parent_tasks}
        self._first_dots: set[str] = set()
        self.needs = _direct_needs(tasks)
        self.height = self._place(self._children.get(None, []), 4, 4)
        self.width = max((box.x + box.width + 16 for box in self.boxes.values()), default=0)
        self.edges = [edge for box in self.boxes.values() for edge in self._edges_into(box)]

    def _place(self, siblings: Sequence[Task], x: int, y: int) -> int:
        """Returns where the room below them begins."""
        for task in siblings:
            if task.id in self._parents:
                self.boxes[task.id] = Box(task, x, y)
                below_children = self._place(self._children.get(task.id, []), x + _ACROSS, y)
                y = max(y + _DOWN, below_children)
        leaves = [task for task in siblings if task.id not in self._parents]
        columns = _by_rank(leaves)
        if self._crowded and len(leaves) > 2:
            return self._place_dots([task for column in columns for task in column], x, y)
        if x + len(columns) * _ACROSS > _PAGE + _ACROSS:  # A long chain runs down the page instead.
            columns = [[task for column in columns for task in column]]
        for across, column in enumerate(columns):
            for down, task in enumerate(column):
                self.boxes[task.id] = Box(task, x + across * _ACROSS, y + down * _DOWN)
        return y + max(map(len, columns), default=0) * _DOWN

    def _place_dots(self, tasks: Sequence[Task], x: int, y: int) -> int:
        in_a_row = max(10, (_PAGE - x) // _DOT_STEP)
        top = y + (_HEIGHT - _DOT) // 2
        self._first_dots.add(tasks[0].id)
        for index, task in enumerate(tasks):
            down, across = divmod(index, in_a_row)
            self.boxes[task.id] = Box(task, x + across * _DOT_STEP, top + down * _DOT_STEP, _DOT, _DOT)
        return y + _DOWN + (len(tasks) - 1) // in_a_row * _DOT_STEP

    def _edges_into(self, box: Box) -> Iterable[Edge]:
        task = box.task
        for name in task.parent_tasks:
            parent = self.boxes[name]
            adjacent = box.x <= parent.x + _ACROSS and (box.labelled or task.id in self._first_dots)
            yield Edge("planned" if adjacent else "planned quiet", name, task.id, _curve(parent, box))
        for name in self.needs[task.id]:
            yield Edge("needs quiet" if self._crowded else "needs", name, task.id, _curve(self.boxes[name], box))


def _direct_needs(tasks: Mapping[str, Task]) -> dict[str, list[str]]:
    """Without dependencies that others imply: a task inherits one on each task of the plans before its own."""
    # A set of tasks is a number with a bit for each, which stays quick for thousands.
    bits = {name: 1 << index for index, name in enumerate(tasks)}
    reaches: dict[str, int] = {}
    direct = {}
    for name in TopologicalSorter({name: task.depends_on for name, task in tasks.items()}).static_order():
        needs = tasks[name].depends_on
        implied = reduce(or_, (reaches[other] for other in needs), 0)
        direct[name] = [other for other in needs if not implied & bits[other]]
        reaches[name] = reduce(or_, (bits[other] for other in needs), implied)
    return direct


def _by_rank(tasks: Sequence[Task]) -> list[list[Task]]:
    """Columns in which each task comes after those among them that it depends on."""
    among = {task.id: task for task in tasks}
    rank: dict[str, int] = {}
    for name in TopologicalSorter({task.id: among.keys() & task.depends_on for task in tasks}).static_order():
        rank[name] = max((rank[other] + 1 for other in among[name].depends_on if other in among), default=0)
    columns: list[list[Task]] = [[] for _ in set(rank.values())]
    for task in tasks:
        columns[rank[task.id]].append(task)
    return columns


def _curve(source: Box, target: Box) -> str:
    """An SVG path from the right side of one box to the other."""
    x1 = source.x + source.width
    y1 = source.y + source.height // 2
    y2 = target.y + target.height // 2
    if target.x == source.x:
        return f"M{x1} {y1 + 6}C{x1 + 16} {y1 + 6} {x1 + 16} {y2 - 6} {x1} {y2 - 6}"
    return f"M{x1} {y1}C{x1 + 16} {y1} {target.x - 16} {y2} {target.x} {y2}"
