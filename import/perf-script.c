/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sample is a heading, then its frames from the leaf outwards, and after those a blank line. */
#include "import/perf-script.h"

#include "base/error.h"
#include "import/perf-script-line.h"

#define ADVICE "run 'perf script' without -F, or give tacho the perf.data itself"
#define LINES_TO_SNIFF 16
#define MAX_SNIFFED_LENGTH 4096
#define MAX_BAD_SURPLUS 1000 /* of bad lines over samples, before giving up early */
#define MAX_PERIOD (G_GUINT64_CONSTANT (1) << 48)
#define FIRST_KERNEL_ADDR G_GUINT64_CONSTANT (0xff00000000000000)

typedef struct
{
  guint64 addr;
  TachoId file; /* string */
  TachoSymbol symbol;
  TachoCode code;
  gboolean is_inlined;
} Frame;

typedef struct
{
  TachoTextLines *lines;
  TachoDict *dict;
  TachoWriter *writer;
  char host_name[256];
  TachoId host; /* the same in the dictionary */
  guint64 n_samples;

  TachoEvent sample;
  GArray *frames;
  gboolean is_open;
  gboolean is_certain;  /* its heading is one even if no frame follows */
  gboolean is_flat;     /* its one frame is from its heading */
  gboolean after_frame; /* so a source line may follow */
} Script;

static gboolean
ends_in_count (const char *line)
{
  const char *space = strrchr (line, ' ');

  return space != NULL && space[1] != '\0' && space[1 + strspn (space + 1, "0123456789")] == '\0';
}

gboolean
tacho_perf_script_recognizes (TachoCursor start)
{
  guint n_seen = 0;

  while (tacho_cursor_left (&start) > 0 && n_seen < LINES_TO_SNIFF)
    {
      const guint8 *end = start.at;
      g_autofree char *line = NULL;
      TachoScriptFrame frame;

      while (end < start.end && *end != '\n' && *end != '\r')
        end++;
      line = g_strndup ((const char *) start.at, MIN (end - start.at, MAX_SNIFFED_LENGTH));
      start.at = end + (end < start.end);
      if (g_str_has_prefix (line, "# captured on"))
        return TRUE;
      if (*g_strchomp (line) == '\0' || *line == '#')
        continue;
      if (strchr (line, ';') != NULL && ends_in_count (line))
        return FALSE;
      if ((!ends_in_count (line) && tacho_script_is_heading (line)) ||
          (*line == '\t' && strspn (line + 1, " 0123456789abcdef") >= 16 &&
           tacho_script_parse_frame (line, &frame)))
        return TRUE;
      n_seen++;
    }
  return FALSE;
}

static TachoId
add_location (TachoDict *dict, const Frame *frames, guint count)
{
  const Frame *real = &frames[count - 1];
  TachoLocation location = { .code = real->code };

  for (guint i = count; i-- > 0;)
    {
      TachoSymbol symbol = frames[i].symbol;

      symbol.inlined_into = location.symbol;
      location.symbol = tacho_dict_add_symbol (dict, &symbol);
    }
  if (real->symbol.function == 0)
    location.unknown = real->file != 0 ? TACHO_UNKNOWN_NO_SYMBOL : TACHO_UNKNOWN_UNMAPPED;

  /* The address is left out: it is an offset or a runtime address, of a build that is not named. */
  location.variant = location.symbol;
  location.file = tacho_dict_add_file (dict, &(TachoFile){ .path = real->file });
  return tacho_dict_add_location (dict, &location);
}

/* perf also calls a real function inlined if DWARF has another name for it than the symbol table,
 * as for __libc_start_main_impl. Then the next frame has another address. */
static TachoId
add_stack (Script *self)
{
  const Frame *frames = (const Frame *) self->frames->data;
  TachoId stack = 0;

  for (guint end = self->frames->len, first; end > 0; end = first)
    {
      for (first = end - 1; first > 0 && end - first < TACHO_MAX_INLINE_DEPTH; first--)
        if (!frames[first - 1].is_inlined || frames[first - 1].addr != frames[first].addr)
          break;
      stack = tacho_dict_add_stack (self->dict, stack,
                                    add_location (self->dict, frames + first, end - first));
    }
  return stack;
}

static void
end_sample (Script *self)
{
  if (self->is_open && (self->is_certain || self->frames->len > 0))
    {
      self->sample.sample.stack = add_stack (self);
      tacho_writer_add (self->writer, &self->sample);
      self->n_samples++;
    }
  else if (self->is_open)
    {
      self->lines->number--;
      tacho_text_lines_reject (self->lines, "is neither a sample nor a frame");
      self->lines->number++;
    }
  g_array_set_size (self->frames, 0);
  self->is_open = self->is_flat = self->after_frame = FALSE;
}

static void
add_frame (Script *self, const TachoScriptFrame *parsed)
{
  const char *file = parsed->file != NULL ? parsed->file : "";
  Frame frame = { parsed->addr, .is_inlined = parsed->is_inlined };

  /* A walk through code without frame pointers yields any number, and nothing is known of those. */
  if (g_str_has_prefix (file, "[kernel.") ||
      (parsed->addr >= FIRST_KERNEL_ADDR && (parsed->function != NULL || *file != '\0') &&
       !g_str_equal (file, "[vsyscall]")))
    {
      frame.code = TACHO_CODE_KERNEL;
      if (*file == '\0' || g_str_has_prefix (file, "[kernel.") || strstr (file, "vmlinux") != NULL)
        file = "[kernel]";
    }
  else if ((g_str_has_prefix (file, "/tmp/perf-") && g_str_has_suffix (file, ".map")) ||
           strstr (file, "/jitted-") != NULL)
    {
      frame.code = TACHO_CODE_JIT;
      file = "[jit]";
    }
  frame.file = tacho_dict_add_string (self->dict, file);
  frame.symbol.function = tacho_dict_add_string (self->dict, parsed->function);
  g_array_append_val (self->frames, frame);
  self->after_frame = TRUE;
}

static void
add_source (Script *self, char *line)
{
  Frame *frame = &g_array_index (self->frames, Frame, self->frames->len - 1);
  const char *source;
  gboolean is_inlined;

  tacho_script_parse_source (line, &source, &frame->symbol.line, &is_inlined);
  frame->symbol.source = tacho_dict_add_string (self->dict, source);
  frame->is_inlined |= is_inlined;
  self->after_frame = FALSE;
}

/* Without its period, a sample of a clock says nothing of how much time it stands for. */
static const char *
choose_kind (const TachoScriptHeading *heading)
{
  if (heading->event == NULL)
    return heading->period != 0 ? "events" : "samples";
  return heading->period == 0 && tacho_kind_is_time (heading->event) ? "samples" : heading->event;
}

static void
add_loss (Script *self, const TachoScriptHeading *heading)
{
  static const char start[] = "PERF_RECORD_LOST lost ";
  TachoEvent loss = { TACHO_EVENT_LOST, heading->cpu, heading->time_ns,
                      .lost = { TACHO_LOST_SAMPLES, 0 } };

  if (g_str_has_prefix (heading->record, start))
    loss.lost.count =
        MIN (g_ascii_strtoull (heading->record + strlen (start), NULL, 10), G_MAXUINT32);
  if (loss.lost.count > 0)
    tacho_writer_add (self->writer, &loss);
}

static void
begin_sample (Script *self, char *line, gboolean is_certain)
{
  TachoScriptHeading heading;
  TachoTask task;

  end_sample (self);
  if (tacho_import_renew_dict (self->writer, &self->dict))
    self->host = tacho_dict_add_string (self->dict, self->host_name);
  tacho_script_parse_heading (line, &heading);
  if (heading.record != NULL)
    {
      add_loss (self, &heading);
      return;
    }
  task = (TachoTask){ heading.pid, heading.tid, TACHO_NO_UID, .host = self->host };
  task.comm = task.process = tacho_dict_add_string (self->dict, heading.comm);
  self->sample = (TachoEvent){
    .type = TACHO_EVENT_SAMPLE,
    .cpu = heading.cpu,
    .time_ns = heading.time_ns,
    .task = tacho_dict_add_task (self->dict, &task),
    .sample = { .kind = tacho_dict_add_string (self->dict, choose_kind (&heading)),
                .weight = CLAMP (heading.period, 1, MAX_PERIOD),
                .count = 1,
                .end = TACHO_END_UNSTATED },
  };
  self->is_open = TRUE;
  self->is_certain = is_certain;
  self->is_flat = heading.has_frame;
  if (heading.has_frame)
    add_frame (self, &heading.frame);
}

static void
read_header (Script *self, const char *line)
{
  static const char host[] = "# hostname : ", kernel[] = "# os release : ";

  if (g_str_has_prefix (line, host))
    {
      g_strlcpy (self->host_name, line + strlen (host), sizeof self->host_name);
      self->host = tacho_dict_add_string (self->dict, self->host_name);
      tacho_writer_set_meta (self->writer, "host", self->host_name);
    }
  else if (g_str_has_prefix (line, kernel) && strlen (line) < sizeof self->host_name)
    tacho_writer_set_meta (self->writer, "kernel", line + strlen (kernel));
}

static void
add_chain_frame (Script *self, const TachoScriptFrame *frame)
{
  if (!self->is_open)
    begin_sample (self, (char[]){ "" }, FALSE);
  if (self->is_flat)
    g_array_set_size (self->frames, 0);
  self->is_flat = FALSE;
  add_frame (self, frame);
}

/* An editor may have made spaces of the tab before a frame, which then looks like a sample of
 * -F ip,sym. But a heading with a frame of its own has no others. */
static gboolean
may_be_frame (const Script *self, const char *line)
{
  const char *word = line + strspn (line, " ");

  return *line == '\t' || (word - line > 2 && self->is_open && !self->is_flat &&
                           word - line + strcspn (word, " ") > 16);
}

static void
add_line (Script *self)
{
  char *line = self->lines->line->str;
  gboolean has_zero = strlen (line) < self->lines->line->len;
  TachoScriptFrame frame;

  if (has_zero)
    tacho_text_lines_reject (self->lines, "holds a zero byte");
  else if (*g_strchomp (line) == '\0')
    end_sample (self);
  else if (*line == '|') /* a line of source text, from -F +srccode */
    return;
  else if (*line == '#' && (line[1] == ' ' || line[1] == '\0'))
    read_header (self, line);
  else if (may_be_frame (self, line) && tacho_script_parse_frame (line, &frame))
    add_chain_frame (self, &frame);
  else if (tacho_script_is_heading (line))
    begin_sample (self, line, TRUE);
  else if (self->after_frame && g_str_has_prefix (line, "  "))
    add_source (self, line);
  else if (*line == '\t' || (self->is_open && self->frames->len > 0 && !self->is_flat))
    tacho_text_lines_reject (self->lines, "is no frame");
  else
    begin_sample (self, line, FALSE);
}

static gboolean
read_lines (Script *self, GError **error)
{
  TachoTextLines *lines = self->lines;
  GError *failure = NULL;

  while (lines->n_bad <= self->n_samples + MAX_BAD_SURPLUS &&
         tacho_text_lines_next (lines, &failure))
    {
      add_line (self);
      if (self->frames->len > TACHO_MAX_STACK_DEPTH)
        {
          tacho_fail (error, TACHO_ERROR_LIMIT, "the stack is deeper than the limit of %d frames",
                      TACHO_MAX_STACK_DEPTH);
          return tacho_text_lines_blame (lines, error);
        }
    }
  if (failure != NULL)
    {
      g_propagate_error (error, failure);
      return FALSE;
    }
  end_sample (self);
  if (lines->n_bad > self->n_samples + MAX_BAD_SURPLUS ||
      (self->n_samples == 0 && lines->n_bad > 0))
    return tacho_fail (error, TACHO_ERROR_CORRUPT,
                       "%s starts like the output of 'perf script', but line %" G_GUINT64_FORMAT
                       " %s; " ADVICE,
                       lines->job->name, lines->first_bad, lines->first_problem);
  tacho_text_lines_add_notes (lines, self->writer, ADVICE);
  return TRUE;
}

gboolean
tacho_perf_script_convert (TachoTextLines *lines, int fd, GError **error)
{
  g_autoptr (GArray) frames = g_array_new (FALSE, FALSE, sizeof (Frame));
  Script self = { lines, tacho_dict_new (), .frames = frames };
  gboolean done = FALSE;

  self.writer = tacho_writer_new (fd, self.dict, error);
  if (self.writer != NULL)
    {
      tacho_writer_set_meta (self.writer, "source", "perf script");
      tacho_writer_set_meta (self.writer, "clock", "none");
      done = read_lines (&self, error) && tacho_writer_finish (self.writer, error);
      tacho_writer_free (self.writer);
    }
  tacho_dict_unref (self.dict);
  return done;
}
