"""What a test gives to the receiver, and what it gets back."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message

from .certificates import Tls

MIB = 1 << 20
Kind = tuple[str, str]  # A type and its unit.
Labels = frozenset[tuple[str, object]]
Stacks = Counter[tuple[Labels, tuple[str, ...]]]


@dataclass
class Options:
    """The limits are upstream's defaults, in bytes and seconds. None lifts one."""

    max_age: float | None = 3600
    max_future: float | None = 600
    rate: float | None = 4 * MIB
    burst: int = 2 * MIB
    max_body: int | None = 256 * MIB
    max_otlp_body: int | None = 20 * MIB
    max_profile_size: int | None = 4 * MIB
    max_samples: int | None = 16_000
    max_depth: int | None = 1000
    max_string: int | None = 65_535
    max_labels: int | None = 30
    max_sample_labels: int | None = 100
    max_label_name: int | None = 1024
    max_label_value: int | None = 2048
    max_series: int | None = 5000

    # The Pyroscope of 2023 takes only ids that count from 1, label names without dots, and a
    # request that fits the burst as a whole.
    old_rules: bool = True
    # It also refuses an earlier time after a later one in a series, which 2.2.1 accepts.
    in_order: bool = False
    parca_rules: bool = True
    # OTLP ends in a Collector, which keeps it as it was sent, instead of in Pyroscope.
    collector: bool = False
    # The Collector rejects so many profiles at the end of each request, in an answer of 200.
    reject_profiles: int = 0
    multitenant: bool = False
    # For benchmarks: no rule is checked, and only Receiver.counts and Receiver.totals are kept.
    count_only: bool = False

    tls: Tls | None = None
    port: int = 0
    clock: Callable[[], float] = time.time  # For the age of a profile.
    rate_clock: Callable[[], float] = time.monotonic  # For the rate, and for idle series.


@dataclass
class Answer:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | str = b""


@dataclass
class Redirect:
    url: str
    status: int = 307


@dataclass
class Hang:
    """Says nothing until the client leaves. With AFTER, the profiles are accepted first."""

    after: bool = False


@dataclass
class Cut:
    """Closes the connection without an answer. With AFTER, the profiles are accepted first."""

    after: bool = False


Fault = Answer | Redirect | Hang | Cut


@dataclass(eq=False)
class Request:
    method: str
    path: str
    headers: Message
    body: bytes = field(repr=False)  # Without its Content-Encoding, if that could be undone.
    wire_size: int
    time: float
    client_certificate: str | None  # Its common name.
    status: int | None = None  # None until it is answered.
    answer: bytes = b""


@dataclass(eq=False)
class Profile:
    id: str | bytes
    labels: dict[str, object]
    time_ns: int
    duration_ns: int
    period: int
    period_type: Kind
    # A stack runs from the root to the leaf. A frame without a function is named by its address.
    stacks: dict[Kind, Stacks] = field(repr=False)
    request: Request = field(repr=False)

    @property
    def type_ids(self) -> list[str]:
        """What Grafana asks Pyroscope for."""
        name = str(self.labels["__name__"])
        return [":".join((name, *kind, *self.period_type)) for kind in self.stacks]


class Refusal(Exception):
    """CODE is one of Connect's, such as invalid_argument."""

    def __init__(self, message: str, code: str = "invalid_argument") -> None:
        super().__init__(message)
        self.code = code


def over(value: float, limit: float | None) -> bool:
    return limit is not None and value > limit
