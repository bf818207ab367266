<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
  "http://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<!-- docs/reference/dbus.md lists the keys of each dictionary, the limits and the errors. -->
<node>
  <!-- At /org/tacho/Profiler1, under the name org.tacho.Profiler1. -->
  <interface name="org.tacho.Profiler1">
    <!-- Records for a while and returns folded stacks. -->
    <method name="Profile">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="folded" type="s" direction="out"/>
    </method>
    <!-- Returns once sampling is on. The recording belongs to the caller's uid. The target is one
         of the options pids, unit, cgroup and all; children adds the descendants of pids. -->
    <method name="StartRecording">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="recording" type="o" direction="out"/>
    </method>
    <!-- The caller's recordings, running or finished. -->
    <method name="ListRecordings">
      <arg name="recordings" type="ao" direction="out"/>
    </method>
    <!-- Writes a capture of that part of the history, and returns when it is written. The
         filter can name times, pids, comm, command, user, unit, cgroup, container and pod. -->
    <method name="QueryHistory">
      <arg name="filter" type="a{sv}" direction="in"/>
      <arg name="out" type="h" direction="in"/>
    </method>
    <!-- The history's files: serial, whether it is sealed, and its first and last microsecond. -->
    <method name="ListSegments">
      <arg name="segments" type="a(tbxx)" direction="out"/>
    </method>
    <!-- Writes one of them, as far as it has been written. -->
    <method name="ReadSegment">
      <arg name="serial" type="t" direction="in"/>
      <arg name="out" type="h" direction="in"/>
    </method>
    <!-- The history's rate, losses and disk use, and the daemon's own cost. -->
    <method name="GetStatus">
      <arg name="status" type="a{sv}" direction="out"/>
    </method>
    <property name="Version" type="s" access="read">
      <annotation name="org.freedesktop.DBus.Property.EmitsChangedSignal" value="const"/>
    </property>
  </interface>

  <!-- At the path that StartRecording returned. For other users it does not exist. -->
  <interface name="org.tacho.Recording1">
    <annotation name="org.freedesktop.DBus.Property.EmitsChangedSignal" value="false"/>
    <!-- Ends sampling, and returns when the capture is complete. -->
    <method name="Stop"/>
    <!-- Returns when the recording has ended, with an error if it failed. -->
    <method name="Wait"/>
    <!-- The hottest functions so far: name, samples in itself, samples with its callees. -->
    <method name="Top">
      <arg name="count" type="u" direction="in"/>
      <arg name="functions" type="a(stt)" direction="out"/>
    </method>
    <!-- Writes a capture of all up to now, and returns when it is written. -->
    <method name="Save">
      <arg name="out" type="h" direction="in"/>
    </method>
    <!-- Ends the recording and removes the object. -->
    <method name="Discard"/>
    <!-- Sent only to connections of the owner that have used this recording.
         The text is empty unless it failed. -->
    <signal name="Finished">
      <arg name="error" type="s"/>
    </signal>
    <!-- "recording", "finished" or "failed". -->
    <property name="State" type="s" access="read"/>
    <property name="Target" type="s" access="read"/>
    <property name="Samples" type="t" access="read"/>
    <property name="Lost" type="t" access="read"/>
    <property name="Truncated" type="t" access="read"/>
    <property name="Bytes" type="t" access="read"/>
    <!-- The key and the text of each note in the capture. Empty until the recording has ended. -->
    <property name="Notes" type="a(ss)" access="read"/>
  </interface>
</node>
