/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/history/retention.h"

#include "base/clock.h"

#define MIB (G_GUINT64_CONSTANT (1) << 20)

/* Each segment repeats the names and stacks that it uses, and a query loads all of those. These
 * two keep the first cost small beside the samples, and the second below a tenth of a second. */
#define MAX_SEGMENT_BYTES (8 * MIB)
#define MAX_SEGMENT_NS (3600 * TACHO_NS_PER_SECOND)
#define MIN_SEGMENTS 16

/* Both are at most a tenth of the file system. */
#define AUTO_KEEP_FREE_BYTES (2048 * MIB)
#define ALWAYS_ALLOWED_BYTES (32 * MIB)

#define CLOCK_SLACK_NS TACHO_NS_PER_SECOND
#define CLOCK_DOUBT_NS (3600 * TACHO_NS_PER_SECOND)

void
tacho_retention_start (TachoRetention *self, const GArray *segments, gint64 monotonic_ns,
                       gint64 wall_offset_ns)
{
  gint64 believed_ns = monotonic_ns + wall_offset_ns;
  gint64 recorded_ns = 0;

  /* The newest segment is not enough: an earlier start may have written it by the wrong clock. */
  for (guint i = segments->len; i-- > 0 && recorded_ns < CLOCK_DOUBT_NS;)
    {
      const TachoSegment *segment = &g_array_index (segments, TachoSegment, i);
      TachoSpan extent = segment->extent;

      if (!segment->sealed)
        continue;

      /* A segment that seems far longer than any can be has a step of the clock inside. */
      if (extent.last_ns - extent.first_ns < 2 * MAX_SEGMENT_NS)
        recorded_ns += MAX (extent.last_ns - extent.first_ns, 0);
      believed_ns = MIN (believed_ns - recorded_ns, extent.first_ns) + recorded_ns;
    }
  *self =
      (TachoRetention){ .wall_offset_ns = believed_ns - monotonic_ns, .agreed_ns = monotonic_ns };
}

void
tacho_retention_believe_clock (TachoRetention *self)
{
  self->agreed_ns = 0;
}

gint64
tacho_retention_get_time (TachoRetention *self, gint64 monotonic_ns, gint64 wall_offset_ns)
{
  if (self->agreed_ns == 0 || wall_offset_ns - self->wall_offset_ns < CLOCK_SLACK_NS ||
      monotonic_ns - self->agreed_ns >= CLOCK_DOUBT_NS)
    {
      self->wall_offset_ns = wall_offset_ns;
      self->agreed_ns = monotonic_ns;
    }
  return monotonic_ns + self->wall_offset_ns;
}

/* Short of space, the history stops growing but does not shrink: when something else fills the
 * disk, the past is what the administrator will want to see. */
static guint64
find_budget (TachoRetention *self, const TachoSettings *settings, TachoDisk disk, guint64 used)
{
  guint64 tenth = disk.total_bytes / 10;
  guint64 keep_free = settings->keep_free.bytes;

  if (settings->keep_free.percent > 0)
    keep_free = disk.total_bytes / 100 * settings->keep_free.percent;
  else if (keep_free == TACHO_KEEP_FREE_AUTO)
    keep_free = MIN (tenth, AUTO_KEEP_FREE_BYTES);
  if (disk.total_bytes == 0 || disk.free_bytes >= keep_free)
    self->ceiling_bytes = 0;
  else if (self->ceiling_bytes == 0)
    self->ceiling_bytes = MAX (used + 1, MIN (tenth, ALWAYS_ALLOWED_BYTES));
  return self->ceiling_bytes > 0 ? MIN (self->ceiling_bytes, settings->max_size)
                                 : settings->max_size;
}

GArray *
tacho_retention_update (TachoRetention *self, const TachoSettings *settings, const GArray *segments,
                        TachoDisk disk, gint64 now_ns)
{
  GArray *doomed = g_array_new (FALSE, FALSE, sizeof (TachoSegment));
  guint64 sealed_bytes = 0;
  guint64 open_bytes = 0;
  guint64 allowed_bytes;

  for (guint i = 0; i < segments->len; i++)
    {
      const TachoSegment *segment = &g_array_index (segments, TachoSegment, i);

      *(segment->sealed ? &sealed_bytes : &open_bytes) += segment->disk_bytes;
    }
  self->budget_bytes = find_budget (self, settings, disk, sealed_bytes + open_bytes);
  self->segment_bytes = MIN (self->budget_bytes / MIN_SEGMENTS, MAX_SEGMENT_BYTES);
  self->segment_ns =
      CLAMP (settings->max_age_ns / MIN_SEGMENTS, TACHO_NS_PER_SECOND, MAX_SEGMENT_NS);

  /* MaxSize is a promise, so the open segment has room kept for it, and for overshooting. */
  allowed_bytes = MIN (self->budget_bytes, settings->max_size - 2 * self->segment_bytes);
  for (guint i = 0; i < segments->len; i++)
    {
      const TachoSegment *segment = &g_array_index (segments, TachoSegment, i);

      if (segment->sealed &&
          (sealed_bytes > allowed_bytes || segment->extent.last_ns < now_ns - settings->max_age_ns))
        {
          sealed_bytes -= segment->disk_bytes;
          g_array_append_vals (doomed, segment, 1);
        }
    }
  self->used_bytes = sealed_bytes + open_bytes;
  return doomed;
}
