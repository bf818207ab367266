/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/other-formats.h"

#define OR_THE_CAPTURE ", or give tacho the capture that it was exported from"

static const struct
{
  const char *pattern;
  TachoOtherFormat format;
} formats[] = {
  /* After any numbers comes a type of sample, which is the numbers of its name and of its unit. */
  { "\\A(?:[\\x48\\x50\\x60\\x68\\x70][\\x80-\\xff]*+.)*+[\\x0a\\x5a][\\x04-\\x08]\\x08.{1,3}\\x10",
    { "a pprof profile", "open it with 'go tool pprof'" OR_THE_CAPTURE } },
  { "\"\\$schema\"\\s*+:\\s*+\"https:\\\\?/\\\\?/www\\.speedscope\\.app|"
    "\"shared\"\\s*+:\\s*+\\{\\s*+\"frames\"",
    { "a speedscope profile", "open it with speedscope" OR_THE_CAPTURE } },
  { "\"preprocessedProfileVersion\"\\s*+:",
    { "a Firefox profile", "open it with the Firefox Profiler" OR_THE_CAPTURE } },
  { "\"nodes\"\\s*+:\\s*+\\[\\s*+\\{\\s*+\"id\"[^{]{1,40}\"callFrame\"",
    { "a CPU profile of V8", "open it with Chrome's developer tools or speedscope" } },
  { "\\A\\x5e\\x97\\xca\\xfd", { "a Sysprof capture", "open it with Sysprof" OR_THE_CAPTURE } },
  /* The heading of a sample has the ids, perhaps the CPU, the time, the period and the event. */
  { "(?m)[ /]\\d++ ++(?:\\[\\d++\\] ++)?\\d++\\.\\d{6,9}: ++(?:\\d++ ++)?[^\\s:]++:",
    { "the output of 'perf script'",
      "give tacho the perf.data itself, or fold the text with stackcollapse-perf.pl" } },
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
