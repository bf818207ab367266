/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/workers/runtimes.h"

#include <fnmatch.h>
#include <string.h>

static const TachoRuntime node = {
  "jit-node",
  "JavaScript functions have no names: start node with --perf-basic-prof "
  "--interpreted-frames-native-stack",
  FALSE,
};
static const TachoRuntime java = {
  "jit-java",
  "Java methods have no names: start java with -XX:+PreserveFramePointer "
  "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run 'jcmd PID Compiler.perfmap'",
  FALSE,
};
static const TachoRuntime python = {
  "jit-python",
  "Python functions do not show in the stacks: start python 3.12 or later with -X perf",
  TRUE,
};
static const TachoRuntime dotnet = {
  "jit-dotnet",
  ".NET methods have no names: start the program with DOTNET_PerfMapEnabled=1 in its environment",
  FALSE,
};
static const TachoRuntime erlang = {
  "jit-erlang",
  "Erlang and Elixir functions have no names: start the VM with +JPperf true",
  FALSE,
};

static const struct
{
  const char *pattern;
  const TachoRuntime *runtime;
} files[] = {
  { "node", &node },       { "nodejs", &node },          { "libnode.so*", &node },
  { "libjvm.so", &java },  { "python3*", &python },      { "libpython3*.so*", &python },
  { "beam.smp", &erlang }, { "libcoreclr.so", &dotnet },
};

const TachoRuntime *
tacho_runtime_find (const char *path)
{
  const char *slash = strrchr (path, '/');

  for (gsize i = 0; slash != NULL && i < G_N_ELEMENTS (files); i++)
    if (slash[1] == files[i].pattern[0] && fnmatch (files[i].pattern, slash + 1, 0) == 0)
      return files[i].runtime;
  return NULL;
}
