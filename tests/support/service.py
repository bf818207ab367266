"""Calls tachod on a private bus, as any user."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from bench.rig import Rig, find_cgroup_root
from gi.repository import Gio, GLib
from harness import PROGRAMS, ROOT, need, need_root, parse_folded, run

NAME = "org.tacho.Profiler1"
PATH = "/org/tacho/Profiler1"
RECORDING = "org.tacho.Recording1"
PROPERTIES = "org.freedesktop.DBus.Properties"

# Accounts that every Debian has; the bus refuses a uid without one. polkit.py knows their rights.
ALICE, BOB, ADMIN, SUDOER, UNANSWERED = 65534, 1, 2, 3, 5

# As the system bus: nothing but what tacho's own policy allows.
SYSTEM_POLICY = f"""
  <policy context="default">
    <allow user="*"/> <allow receive_sender="*"/> <allow send_type="signal"/>
    <allow send_requested_reply="true" send_type="method_return"/>
    <allow send_requested_reply="true" send_type="error"/>
    <allow send_destination="org.freedesktop.DBus"/>
    <allow send_destination="org.freedesktop.PolicyKit1"/> <allow own="org.freedesktop.PolicyKit1"/>
  </policy>
  <include>{ROOT}/data/{NAME}.conf</include>"""


def as_user(uid):
    """Options for subprocess."""
    return {} if uid is None else {"user": uid, "group": uid, "extra_groups": [], "cwd": "/"}


def await_cpu_time(pid, milliseconds):
    """A command that ends once that process has had so much more CPU time."""
    script = """read -r ns _ <$0; end=$((ns + $1))
        while read -r ns _ <$0 && [ $ns -lt $end ]; do sleep 0.02; done"""
    return "sh", "-c", script, f"/proc/{pid}/schedstat", milliseconds * 10**6


@contextmanager
def refused(error, text=""):
    """Expects a D-Bus error whose name ends in ERROR."""
    with pytest.raises(GLib.Error) as caught:
        yield
    assert Gio.dbus_error_get_remote_error(caught.value).endswith(error), caught.value
    assert text in caught.value.message


class Client:
    """One connection. Arguments are GVariant text, as gdbus takes them."""

    def __init__(self, address, uid=None):
        flags = Gio.DBusConnectionFlags
        own = os.geteuid()
        os.seteuid(own if uid is None else uid)
        try:
            self.connection = Gio.DBusConnection.new_for_address_sync(
                address, flags.AUTHENTICATION_CLIENT | flags.MESSAGE_BUS_CONNECTION
            )
        finally:
            os.seteuid(own)

    def message(self, method, arguments="()", path=PATH, interface=None, fd=None, password=False):
        interface = interface or (NAME if path == PATH else RECORDING)
        message = Gio.DBusMessage.new_method_call(NAME, path, interface, method)
        message.set_body(GLib.Variant.parse(None, arguments))
        if password:
            message.set_flags(Gio.DBusMessageFlags.ALLOW_INTERACTIVE_AUTHORIZATION)
        if fd is not None:
            message.set_unix_fd_list(Gio.UnixFDList.new_from_array([os.dup(fd)]))
        return message

    def call(self, *words, **options):
        message = self.message(*words, **options)
        reply, _ = self.connection.send_message_with_reply_sync(message, 0, 120_000)
        reply.to_gerror()
        return reply.get_body().unpack()[0] if reply.get_body() is not None else None

    def send(self, *words, **options):
        """Does not wait for the reply."""
        self.connection.send_message(self.message(*words, **options), 0)
        self.connection.flush_sync()

    def start(self, options, **more):
        return self.call("StartRecording", f"(@a{{sv}} {{{options}}},)", **more)

    def profile(self, options, **more):
        return parse_folded(self.call("Profile", f"(@a{{sv}} {{{options}}},)", **more))

    def properties(self, path):
        return self.call("GetAll", f"('{RECORDING}',)", path, PROPERTIES)

    def save(self, path, file):
        with open(file, "wb") as out:
            self.call("Save", "(handle 0,)", path, fd=out.fileno())
        return file

    def query(self, file, keys="", **more):
        with open(file, "wb") as out:
            self.call("QueryHistory", f"(@a{{sv}} {{{keys}}}, handle 0)", fd=out.fileno(), **more)
        return file

    def collect_signals(self):
        """Returns a list that grows by the path and the arguments of each signal of tachod's."""
        heard = []

        def listen(connection, message, incoming):
            if incoming and message.get_interface() == RECORDING:
                heard.append((message.get_path(), *message.get_body().unpack()))
            return message

        self.connection.add_filter(listen)
        self.connection.signal_subscribe(None, RECORDING, None, None, None, 0, print)
        self.call("ListRecordings")
        return heard


class Site(Rig):
    """A rig with callers of several uids."""

    def __init__(self, system=False):
        need("dbus-daemon")
        if system:
            need_root("to act as several users")
        super().__init__(SYSTEM_POLICY if system else "")

    def spawn(self, *command, uid=None, **options):
        return super().spawn(*command, **as_user(uid), **options)

    def work(self, *command, uid=None, **options):
        drop = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"] if uid else []
        return super().work(*drop, *command, **options)

    def make_cgroup(self):
        if find_cgroup_root() is None:
            pytest.skip("needs to make a cgroup, in a cgroup v2 file system")
        super().make_cgroup()

    def connect(self, uid=None):
        client = Client(self.address, uid)
        self.callback(client.connection.close, None, None)
        return client

    def start_polkit(self):
        polkit = self.spawn(sys.executable, PROGRAMS / "polkit.py", stdout=subprocess.PIPE)
        polkit.stdout.readline()

    def tacho(self, *arguments, uid=None, **options):
        program, *words = self.command(*arguments)
        if uid is not None:  # the checkout may be closed to other users
            copy = self.folder / "tacho"
            program = copy if copy.exists() else shutil.copy(program, copy)
        return run(program, *words, env=self.environment, **as_user(uid), **options)

    def history_stacks(self, *filters, **options):
        words = ["export", "--history", "--format", "folded", *filters]
        return parse_folded(self.tacho(*words, **options).stdout)
