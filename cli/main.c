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

/* In the order of the questions that people ask. The help must fit a screen of 24 lines. */
static const Verb verbs[] = {
  { "record", tacho_verb_record, "Sample a command, processes, a unit or the machine" },
  { "top", tacho_verb_top, "What is hot right now?" },
  { "report", tacho_verb_report, "Where did the time go? By function, process, command or unit" },
  { "view", tacho_verb_view, "The same as a flame graph with a timeline, in the browser" },
  { "annotate", tacho_verb_annotate, "Which line or instruction of a function is hot?" },
  { "diff", tacho_verb_diff, "What grew between two recordings, or two times?" },
  { "history", tacho_verb_history, "When was the machine busy, and with what?" },
  { "changes", tacho_verb_changes, "When did a service get slower, and why?" },
  { "export", tacho_verb_export, "Write a profile in the format of another tool" },
  { "push", tacho_verb_push, "Send captures or the history to Pyroscope or OpenTelemetry" },
  { "import", tacho_verb_import, "Save the profile of another tool as a capture" },
  { "symbolize", tacho_verb_symbolize, "Add names and source lines to a capture" },
  { "info", tacho_verb_info, "Say what was recorded, and how well" },
  { "dump", tacho_verb_dump, "Print every event in time order" },
  { "status", tacho_verb_status, "Show the state and the cost of the daemon" },
  { "doctor", tacho_verb_doctor, "Say what you can profile here, and what limits that" },
  { NULL, NULL, NULL },
};

static void
print_help (FILE *out)
{
  fputs ("Usage: tacho [--session] VERB [OPTION...]\n"
         "A sampling profiler with whole, named stacks. See 'tacho VERB --help'.\n"
         "Start with: tacho record -- make -j8 && tacho report\n\nVerbs:\n",
         out);
  for (const Verb *verb = verbs; verb->name != NULL; verb++)
    fprintf (out, "  %-11s%s\n", verb->name, verb->summary);
  fputs ("\n  --session  Talk to the daemon on the session bus\n"
         "  --version  Print the version\n",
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
