/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "import/perf-swap.h"

#define WORD sizeof (guint64)

typedef struct
{
  guint64 flag;
  const char *widths;
} Field;

static const Field sample_fields[] = {
  { PERF_SAMPLE_IDENTIFIER, "8" }, { PERF_SAMPLE_IP, "8" },   { PERF_SAMPLE_TID, "44" },
  { PERF_SAMPLE_TIME, "8" },       { PERF_SAMPLE_ADDR, "8" }, { PERF_SAMPLE_ID, "8" },
  { PERF_SAMPLE_STREAM_ID, "8" },  { PERF_SAMPLE_CPU, "44" },
};

/* Last first. */
static const Field trailer_fields[] = {
  { PERF_SAMPLE_IDENTIFIER, "8" }, { PERF_SAMPLE_CPU, "44" }, { PERF_SAMPLE_STREAM_ID, "8" },
  { PERF_SAMPLE_ID, "8" },         { PERF_SAMPLE_TIME, "8" }, { PERF_SAMPLE_TID, "44" },
};

/* Each digit of @widths is the size of a number. Returns the end of the last that fits. */
static guint8 *
swap (guint8 *at, const guint8 *end, const char *widths)
{
  for (; *widths != '\0' && *widths - '0' <= end - at; at += *widths++ - '0')
    for (guint8 *low = at, *high = at + (*widths - '1'); low < high; low++, high--)
      {
        guint8 byte = *low;

        *low = *high;
        *high = byte;
      }
  return at;
}

void
tacho_perf_swap_attr (struct perf_event_attr *attr)
{
  const guint64 leading = PERF_SAMPLE_IDENTIFIER | (PERF_SAMPLE_RAW - 1);
  guint8 *flags = swap ((guint8 *) attr, (guint8 *) (attr + 1), "448888");

  /* Big-endian compilers fill each byte of a bit field from the top. */
  for (guint i = 0; i < WORD; i++)
    {
      guint8 reversed = 0;

      for (guint bit = 0; bit < 8; bit++)
        reversed |= (guint8) ((flags[i] >> bit & 1) << (7 - bit));
      flags[i] = reversed;
    }
  swap (flags + WORD, (guint8 *) (attr + 1), "44888844");
  attr->sample_type &= leading;
}

static const char *
body_widths (const TachoRingRecord *raw)
{
  switch (raw->type)
    {
    case PERF_RECORD_MMAP:
      return "44888";
    case PERF_RECORD_MMAP2:
      return raw->misc & PERF_RECORD_MISC_MMAP_BUILD_ID ? "44888" : "448884488";
    case PERF_RECORD_COMM:
      return "44";
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      return "44448";
    case PERF_RECORD_LOST:
      return "88";
    case PERF_RECORD_LOST_SAMPLES:
      return "8";
    case PERF_RECORD_KSYMBOL:
      return "8422";
    default:
      return "";
    }
}

void
tacho_perf_swap_record (const TachoPerfLayout *layout, const TachoRingRecord *raw, guint8 *body)
{
  guint8 *end = body + raw->size;

  if (raw->type == PERF_RECORD_SAMPLE)
    {
      for (guint i = 0; i < G_N_ELEMENTS (sample_fields); i++)
        if (layout->sample_type & sample_fields[i].flag)
          body = swap (body, end, sample_fields[i].widths);
      while ((gsize) (end - body) >= WORD)
        body = swap (body, end, "8");
      return;
    }
  for (guint i = 0; layout->sample_id_all && i < G_N_ELEMENTS (trailer_fields); i++)
    if (layout->sample_type & trailer_fields[i].flag && (gsize) (end - body) >= WORD)
      {
        end -= WORD;
        swap (end, end + WORD, trailer_fields[i].widths);
      }
  while (raw->type == TACHO_PERF_CALLCHAIN_DEFERRED && (gsize) (end - body) >= WORD)
    body = swap (body, end, "8");
  swap (body, end, body_widths (raw));
}
