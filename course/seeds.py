"""The record of which seeds were handed to whom. It only grows."""

import hashlib
import json
from pathlib import Path

from course.storage import replace

CLASS = ""  # the name under which a whole class's seed is recorded


class Seeds:
    def __init__(self, grades: Path) -> None:
        self.path = grades / "seeds.json"
        self.issued: dict[str, list[int]] = {}  # the latest comes last
        if self.path.exists():
            self.issued = json.loads(self.path.read_text("utf-8"))

    @property
    def roster(self) -> list[str]:
        return [name for name in self.issued if name != CLASS]

    def record(self, seeds: dict[str, int]) -> None:
        for name, seed in seeds.items():
            self.issued[name] = [old for old in self.issued.get(name, []) if old != seed] + [seed]
        replace(self.path, json.dumps(self.issued, indent=1, ensure_ascii=False))

    def for_grading(self, student: str, stamped: int | None) -> tuple[int, list[str]]:
        """The seed to use and any doubts, given the one stamped in the notebook's metadata."""
        own = self.issued.get(CLASS, []) + self.issued.get(student, [])
        if stamped in own:
            return stamped, []
        holder = next((name for name in self.roster if stamped in self.issued[name]), None)
        if holder and stamped is not None and student not in self.issued:
            return stamped, ["This name is not on the roster, but its seed is: see seeds.json."]
        if own:
            return own[-1], [] if stamped is None else ["This copy was not issued to this student."]
        return stamped or 0, ["No release is on record, so the seed is the notebook's own."]


def personal(seed: int, student: str) -> int:
    """The same for a name whoever else is on the roster."""
    return int.from_bytes(hashlib.sha256(f"{seed} {student}".encode()).digest()[:4])
