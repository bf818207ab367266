/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "capture/runtimes.h"

#include <fnmatch.h>
#include <string.h>

#define NAMED_BY(missing, remedy) .note = missing ": " remedy, .naming = remedy
#define UNWOUND_BY(program, flag)                                                                  \
  .unwinding = "start " program " with " flag, .unwinding_switch = flag
#define NEVER_SHOWN(functions, profiler)                                                           \
  .note = functions " are not shown, only the C functions that run them; " profiler " has them",   \
  .interprets = TRUE
#define READ_BY_BPF(functions, other_way)                                                          \
  .note = functions " are not shown, since only the BPF sampler reads them: use 'sudo tacho "      \
                    "record', without --sampler perf" other_way,                                   \
  .unread_note = functions " are not shown, since the capture is of an earlier tacho, or the "     \
                           "interpreter exports no symbols to be recognised by",                   \
  .interprets = TRUE

static const TachoRuntime node = {
  .note_key = "jit-node",
  .is_read_late = TRUE,
  READ_BY_BPF ("JavaScript functions",
               "; or start node with --perf-basic-prof --interpreted-frames-native-stack"),
};
static const TachoRuntime java = {
  .note_key = "jit-java",
  .is_read_late = TRUE,
  NAMED_BY ("Java methods have no names",
            "use 'tacho record' on a dumpable JVM of Java 8 to 25 (17 on arm64), or else start "
            "java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
            "-XX:+DumpPerfMapAtExit"),
  .writes_snapshot = TRUE,
};
static const TachoRuntime python = {
  .note_key = "jit-python",
  READ_BY_BPF ("Python functions", "; or start python 3.12 or later with -X perf"),
};
static const TachoRuntime dotnet = {
  .note_key = "jit-dotnet",
  NAMED_BY (".NET methods have no names",
            "start the program with DOTNET_PerfMapEnabled=1 in its environment"),
  .recompiling =
      "start the program with DOTNET_ReadyToRun=0 and DOTNET_PerfMapEnabled=1 in its environment",
};
static const TachoRuntime erlang = {
  .note_key = "jit-erlang",
  NAMED_BY ("Erlang and Elixir functions have no names", "start the VM with +JPperf true"),
  UNWOUND_BY ("the Erlang VM", "+JPperf true"),
  .has_one_switch = TRUE,
};
static const TachoRuntime julia = {
  .note_key = "jit-julia",
  NAMED_BY ("Julia functions have no names",
            "start julia with ENABLE_JITPROFILING=1 in its environment"),
};
static const TachoRuntime numba = {
  .note_key = "jit-numba",
  .note = "functions that numba compiled have no names, since its usual builds write no perf map "
          "or jitdump",
};
static const TachoRuntime ruby = {
  .note_key = "jit-ruby",
  NEVER_SHOWN ("interpreted Ruby methods", "rbspy"),
  .jit_naming = "start ruby 3.3 or later with --yjit-perf",
  UNWOUND_BY ("ruby 3.3 or later", "--yjit-perf"),
  .has_one_switch = TRUE,
};
static const TachoRuntime perl = {
  .note_key = "jit-perl",
  NEVER_SHOWN ("Perl subroutines", "Devel::NYTProf"),
};
static const TachoRuntime php = {
  .note_key = "jit-php",
  READ_BY_BPF ("PHP functions", ""),
  .jit_naming = "start php with -d opcache.jit_debug=16, which writes a perf map",
  UNWOUND_BY ("php", "-d opcache.jit=off"),
};
static const TachoRuntime luajit = {
  .note_key = "jit-luajit",
  NEVER_SHOWN ("Lua functions", "'luajit -jp'"),
  UNWOUND_BY ("luajit", "-joff"),
  .has_nameless_jit = TRUE,
};
static const TachoRuntime lua = {
  .note_key = "jit-lua",
  NEVER_SHOWN ("Lua functions", "a profiler built on debug.sethook"),
};

/* The first pattern that fits decides. */
static const struct
{
  const char *pattern;
  const TachoRuntime *runtime;
} files[] = {
  { "node", &node },
  { "nodejs", &node },
  { "libnode.so*", &node },
  { "java", &java },
  { "libjvm.so", &java },
  { "python3*", &python },
  { "libpython3*.so*", &python },
  { "libcoreclr.so", &dotnet },
  { "beam.smp", &erlang },
  { "julia", &julia },
  { "libjulia*.so*", &julia },
  { "libllvmlite.so", &numba },
  { "ruby", &ruby },
  { "ruby[0-9]*", &ruby },
  { "libruby*.so*", &ruby },
  { "perl", &perl },
  { "perl5*", &perl },
  { "libperl.so*", &perl },
  { "php", &php },
  { "php[0-9]*", &php },
  { "php-fpm*", &php },
  { "php-cgi*", &php },
  { "libphp*.so*", &php },
  { "luajit*", &luajit },
  { "libluajit*.so*", &luajit },
  { "lua", &lua },
  { "lua5*", &lua },
  { "liblua[-.5]*", &lua },
};

const TachoRuntime *
tacho_runtime_find (const char *path)
{
  const char *slash = strrchr (path, '/');
  const char *name = slash != NULL ? slash + 1 : path;

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++)
    if (*name == files[i].pattern[0] && fnmatch (files[i].pattern, name, 0) == 0)
      return files[i].runtime;
  return NULL;
}

const TachoRuntime *
tacho_runtime_find_nameable (const char *path)
{
  const TachoRuntime *runtime = tacho_runtime_find (path);

  return runtime != NULL && (runtime->naming != NULL || runtime->unread_note != NULL) ? runtime
                                                                                      : NULL;
}

const TachoRuntime *
tacho_runtime_find_by_note (const char *key)
{
  for (gsize i = 0; i < G_N_ELEMENTS (files); i++)
    if (g_str_equal (files[i].runtime->note_key, key))
      return files[i].runtime;
  return NULL;
}
