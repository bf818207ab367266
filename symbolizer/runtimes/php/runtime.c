/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recognises PHP and its version, and reads the frames that were copied from it. */
#include "symbolizer/elf/exports.h"
#include "symbolizer/runtimes/php/step.h"

#define VERSION_HEADER "X-Powered-By: PHP/"

typedef struct
{
  guint major;
  guint minor;
  TachoPhpLayout layout;
} Version;

static const Version versions[] = {
#include "symbolizer/runtimes/php/layouts.inc"
};

/* No symbol has the version before 8.3, but every build has the header that it answers with. */
static void
read_version (TachoElfFile *file, guint *major, guint *minor)
{
  TachoSection constants;
  const char *found = NULL;
  char text[8] = "", *dot;

  if (tacho_section_find (file, ".rodata", &constants) && tacho_cursor_left (&constants.bytes) > 0)
    found = memmem (constants.bytes.at, tacho_cursor_left (&constants.bytes), VERSION_HEADER,
                    strlen (VERSION_HEADER));
  if (found == NULL)
    return;
  tacho_cursor_take (&constants.bytes, (gsize) ((const guint8 *) found - constants.bytes.at) +
                                           strlen (VERSION_HEADER));
  tacho_cursor_read (&constants.bytes, text, sizeof text - 1);
  *major = (guint) g_ascii_strtoull (text, &dot, 10);
  *minor = *dot == '.' ? (guint) g_ascii_strtoull (dot + 1, NULL, 10) : 0;
}

/* PHP can include a URL, which may hold a password or the very code. */
static void
cut_url (GString *source)
{
  static const char *const schemes[] = { "data:", "php:", "http:", "https:", "ftp:", "ftps:" };

  for (gsize i = 0; i < G_N_ELEMENTS (schemes) && source->str[0] != '/'; i++)
    if (g_ascii_strncasecmp (source->str, schemes[i], strlen (schemes[i])) == 0)
      g_string_truncate (source, strlen (schemes[i]));
}

/* The code of a file outside any function has no name. From 8.4 a closure's holds its file and
 * line, which a function has anyway. */
static guint32
read_frame (const TachoInterpreter *self, const TachoLanguageStack *stack,
            const TachoLanguageFrame *frame, GString *name, GString *source)
{
  gsize class_length;

  tacho_language_stack_append_text (stack, frame->source, source);
  cut_url (source);
  if (frame->name == 0)
    g_string_append (name, "{main}");
  else
    {
      tacho_language_stack_append_text (stack, frame->detail, name);
      if (name->len > 0)
        g_string_append (name, "::");
      class_length = name->len;
      tacho_language_stack_append_text (stack, frame->name, name);
      if (strstr (name->str + class_length, "{closure") != NULL)
        g_string_append (g_string_truncate (name, class_length), "{closure}");
    }
  return (guint32) frame->position;
}

static gpointer
recognise (TachoModule *module)
{
  TachoInterpreter facts = { module, TACHO_LANGUAGE_PHP, TACHO_CODE_PHP, .has_jit_as_loop = TRUE,
                             .read_frame = read_frame };
  TachoElfFile *file = module->file;
  GElf_Sym loop, globals;
  gboolean has_globals;
  guint major = 0;

  if (!tacho_exports_find (file, "execute_ex", &loop) ||
      !tacho_exports_find (file, "zend_execute", NULL))
    return NULL;
  has_globals = tacho_exports_find (file, "executor_globals", &globals);
  read_version (file, &major, &facts.minor);
  g_snprintf (facts.version, sizeof facts.version, "PHP %u.%u%s", major, facts.minor,
              has_globals ? "" : " with thread safety");
  for (const Version *known = versions; known < versions + G_N_ELEMENTS (versions); known++)
    if (known->major == major && known->minor == facts.minor && has_globals &&
        tacho_elf_get_word_size (file) == 8)
      facts.descriptor =
          (TachoDescriptor){ .state_elf_addr = globals.st_value, .php = known->layout };
  return tacho_interpreter_new (&facts, &loop);
}

const TachoRuntimeOps tacho_php_runtime = {
  .recognise = recognise,
  .free = tacho_interpreter_free,
  .step_generated = tacho_php_step_generated,
  .add_frames = tacho_interpreter_add_frames,
};
