"""Stands in for the servers that take profiles, since no package has one.

It is written from the sources of Pyroscope 2.2.1, Pyroscope of August 2023 (256a79cc2),
Parca 0.28.0 and the OpenTelemetry Collector 0.153.0, and by default refuses what any of them
refuses. It shares no code with tacho.
"""

from .certificates import Certificates, Tls, make_certificates
from .model import Answer, Cut, Fault, Hang, Options, Profile, Redirect, Request
from .server import OTLP_PATH, PUSH_PATH, Receiver

__all__ = [
    "OTLP_PATH",
    "PUSH_PATH",
    "Answer",
    "Certificates",
    "Cut",
    "Fault",
    "Hang",
    "Options",
    "Profile",
    "Receiver",
    "Redirect",
    "Request",
    "Tls",
    "make_certificates",
]
