"""Stands in for polkitd on a private bus, with rights that go by uid."""

from gi.repository import Gio, GLib

ADMIN, SUDOER, UNANSWERED = 2, 3, 5
INTERFACE = """<node><interface name="org.freedesktop.PolicyKit1.Authority">
  <method name="CheckAuthorization">
    <arg type="(sa{sv})"/><arg type="s"/><arg type="a{ss}"/><arg type="u"/><arg type="s"/>
    <arg type="(bba{ss})" direction="out"/>
  </method></interface></node>"""
waiting = []


def ask_bus(method, signature, *arguments):
    driver = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
    return bus.call_sync(*driver, method, GLib.Variant(signature, arguments), None, 0, -1)[0]


def check(connection, sender, path, interface, method, arguments, invocation):
    (_, subject), _, _, interactive, _ = arguments.unpack()
    uid = ask_bus("GetConnectionUnixUser", "(s)", subject["name"])
    if uid == UNANSWERED:
        waiting.append(invocation)
        return
    allowed = uid == ADMIN or (uid == SUDOER and bool(interactive))
    invocation.return_value(GLib.Variant("((bba{ss}))", [(allowed, uid == SUDOER, {})]))


bus = Gio.bus_get_sync(Gio.BusType.SYSTEM)
description = Gio.DBusNodeInfo.new_for_xml(INTERFACE).interfaces[0]
bus.register_object("/org/freedesktop/PolicyKit1/Authority", description, check)
ask_bus("RequestName", "(su)", "org.freedesktop.PolicyKit1", 0)
print("ready", flush=True)
GLib.MainLoop().run()
