/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho`: picks the verb. */
#include "cli/verbs.h"
#include "config.h"

#include <locale.h>
#include <stdio.h>

typedef struct
{
  const char *name;
  TachoVerbFunc *run;
  const char *summary;
} Verb;

static const Verb verbs[] = {
  { "record", tacho_verb_record, "Sample a command, processes, a unit or the machine" },
  { "report", tacho_verb_report, "Show the hottest functions and the hot path" },
  { "view", tacho_verb_view, "Open a flame graph with a timeline in the browser" },
  { "top", tacho_verb_top, "Show the hottest functions now" },
  { "diff", tacho_verb_diff, "Show what grew and shrank between two profiles" },
  { "annotate", tacho_verb_annotate, "Show the share of each source line of a function" },
  { "export", tacho_verb_export, "Write a profile in the format of another tool" },
  { "info", tacho_verb_info, "Say what was recorded, and how well" },
  { "dump", tacho_verb_dump, "Print every event in time order" },
  { "history", tacho_verb_history, "Show CPU use over time, from the daemon" },
  { "status", tacho_verb_status, "Show the state and the cost of the daemon" },
  { "symbolize", tacho_verb_symbolize, "Add names and source lines to a capture" },
  { "import", tacho_verb_import, "Save perf.data, pprof or stacks in text as a capture" },
  { "doctor", tacho_verb_doctor, "Say what you can profile here, and what limits that" },
  { NULL, NULL, NULL },
};

static void
print_help (FILE *out)
{
  fputs ("Usage: tacho [--session] VERB [OPTION...]\n\n"
         "A sampling CPU profiler with whole, named stacks.\n\nVerbs:\n",
         out);
  for (const Verb *verb = verbs; verb->name != NULL; verb++)
    fprintf (out, "  %-11s%s\n", verb->name, verb->summary);
  fputs ("\nOptions:\n"
         "  --session  Talk to the daemon on the session bus\n"
         "  --version  Print the version\n"
         "  --help     Print this; 'tacho VERB --help' describes a verb\n\n"
         "Examples:\n"
         "  tacho record -- make -j8\n"
         "  tacho report\n"
         "  tacho report --since 03:10 --until 03:15 --unit postgresql\n",
         out);
}

static int
run_verb (const TachoGlobals *globals, int argc, char **argv)
{
  for (const Verb *verb = verbs; verb->name != NULL; verb++)
    if (g_str_equal (verb->name, argv[0]))
      {
        g_autofree char *name = g_strconcat ("tacho ", verb->name, NULL);

        g_set_prgname (name);
        return verb->run (globals, argc, argv);
      }
  tacho_cli_say ("unknown %s '%s'; see 'tacho --help'", argv[0][0] == '-' ? "option" : "verb",
                 argv[0]);
  return TACHO_EXIT_USAGE;
}

int
main (int argc, char **argv)
{
  TachoGlobals globals = { 0 };

  /* Numbers and dates keep one spelling everywhere; only character widths follow the locale. */
  setlocale (LC_CTYPE, "");

  for (int i = 1; i < argc; i++)
    {
      if (g_str_equal (argv[i], "--session"))
        globals.session_bus = TRUE;
      else if (g_str_equal (argv[i], "--version"))
        return puts ("tacho " TACHO_VERSION) < 0;
      else if (g_str_equal (argv[i], "--help") || g_str_equal (argv[i], "-h") ||
               g_str_equal (argv[i], "help"))
        {
          print_help (stdout);
          return 0;
        }
      else
        return run_verb (&globals, argc - i, argv + i);
    }
  print_help (stderr);
  return TACHO_EXIT_USAGE;
}
