/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/other-formats.h"

#define OR_THE_CAPTURE ", or give tacho the capture that it was exported from"

#define TO_PPROF "convert it with 'pprof -proto PROGRAM FILE > out.pprof'"

/* In a pattern, \A is the start of the file. */
static const struct
{
  const char *pattern;
  TachoOtherFormat format;
} formats[] = {
  { "\\A\\x5e\\x97\\xca\\xfd",
    { "a Sysprof capture", "open it with Sysprof" OR_THE_CAPTURE, TRUE } },
  /* The words 0, 3 and 0, of 64 or of 32 bits. */
  { "\\A(?:\\x00{8}\\x03\\x00{15}|\\x00{4}\\x03\\x00{7})",
    { "a CPU profile of gperftools", TO_PPROF, TRUE } },
  { "\\A(?:heap profile: *+\\d++:|heap_v2/\\d)", { "a heap profile as text", TO_PPROF, TRUE } },
  { "\\A(?:\\w++ profile: total \\d++\\r?\\n|--- (?:mutex|contention):\\r?\\n)",
    { "a profile of Go as text", "fetch it again without 'debug=1'", TRUE } },
  { "\\Ago 1\\.\\d++ trace\\x00",
    { "an execution trace of Go", "open it with 'go tool trace'", TRUE } },
  { "\\AFLR\\x00",
    { "a recording of Java Flight Recorder",
      "convert it with async-profiler's 'jfrconv -o collapsed'", TRUE } },
  { "\\ANettrace",
    { "a trace of .NET",
      "run 'dotnet-trace convert --format speedscope', and open that with speedscope", TRUE } },
  { "\\A(?:# callgrind format|version: 1\\r?\\ncreator: )",
    { "a Callgrind profile", "open it with KCachegrind", TRUE } },
  { "\\Agmon\\x01\\x00", { "a profile of gprof", "open it with gprof", TRUE } },
  { "\\A(?:#[^\\n]*+\\n)*?# (?:Children|Overhead) ",
    { "the output of 'perf report'",
      "give tacho the perf.data itself, or the output of 'perf script'", TRUE } },
  { "\"\\$schema\"\\s*+:\\s*+\"https:\\\\?/\\\\?/www\\.speedscope\\.app|"
    "\"shared\"\\s*+:\\s*+\\{\\s*+\"frames\"",
    { "a speedscope profile", "open it with speedscope" OR_THE_CAPTURE, FALSE } },
  { "\"preprocessedProfileVersion\"\\s*+:",
    { "a Firefox profile", "open it with the Firefox Profiler" OR_THE_CAPTURE, FALSE } },
  { "\"nodes\"\\s*+:\\s*+\\[\\s*+\\{\\s*+\"id\"[^{]{1,40}\"callFrame\"",
    { "a CPU profile of V8", "open it with Chrome's developer tools or speedscope", FALSE } },
  { "\"traceEvents\"\\s*+:", { "a trace in Chrome's format", "open it with Perfetto", FALSE } },
};

const TachoOtherFormat *
tacho_other_format_guess (TachoCursor start)
{
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++)
    {
      g_autoptr (GRegex) regex =
          g_regex_new (formats[i].pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);

      if (g_regex_match_full (regex, (const char *) start.at, (gssize) tacho_cursor_left (&start),
                              0, 0, NULL, NULL))
        return &formats[i].format;
    }
  return NULL;
}
