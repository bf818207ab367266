/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a capture with Sysprof's reader and its resolver of names. Prints the length of the
 * recording in nanoseconds, then each sample: the process and the frames, between tabs. */
#include <stdio.h>
#include <sysprof.h>

static void
print_sample (const SysprofCaptureSample *sample, SysprofSymbolResolver *resolver,
              const char *process)
{
  SysprofAddressContext context;
  GQuark tag;

  fputs (process, stdout);
  for (guint i = sample->n_addrs; i-- > 0;)
    if (!sysprof_address_is_context_switch (sample->addrs[i], &context))
      {
        g_autofree char *name = sysprof_symbol_resolver_resolve_with_context (
            resolver, sample->frame.time, sample->frame.pid, SYSPROF_ADDRESS_CONTEXT_USER,
            sample->addrs[i], &tag);

        printf ("\t%s", name != NULL ? name : "?");
      }
  putchar ('\n');
}

int
main (int argc, char **argv)
{
  g_autoptr (SysprofCaptureReader) reader = argc > 1 ? sysprof_capture_reader_new (argv[1]) : NULL;
  g_autoptr (SysprofSymbolResolver) resolver = sysprof_jitmap_symbol_resolver_new ();
  g_autoptr (GHashTable) processes = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  SysprofCaptureFrameType type;

  if (reader == NULL)
    return 1;
  sysprof_symbol_resolver_load (resolver, reader);
  sysprof_capture_reader_reset (reader);
  printf ("%" G_GINT64_FORMAT "\n", sysprof_capture_reader_get_end_time (reader) -
                                        sysprof_capture_reader_get_start_time (reader));
  while (sysprof_capture_reader_peek_type (reader, &type))
    if (type == SYSPROF_CAPTURE_FRAME_PROCESS)
      {
        const SysprofCaptureProcess *process = sysprof_capture_reader_read_process (reader);

        g_hash_table_insert (processes, GINT_TO_POINTER (process->frame.pid),
                             g_strdup (process->cmdline));
      }
    else if (type == SYSPROF_CAPTURE_FRAME_SAMPLE)
      {
        const SysprofCaptureSample *sample = sysprof_capture_reader_read_sample (reader);

        print_sample (sample, resolver,
                      g_hash_table_lookup (processes, GINT_TO_POINTER (sample->frame.pid)));
      }
    else if (!sysprof_capture_reader_skip (reader))
      return 1;
  return 0;
}
