/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/system/proc.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/io.h"
#include "base/map.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define MAX_FILE_SIZE (64 * 1024 * 1024)

/* The fields of /proc/PID/stat, numbered as in proc(5). */
#define PARENT_FIELD 4
#define FLAGS_FIELD 9
#define PF_EXITING 4 /* one of those flags */
#define FIRST_CPU_FIELD 14
#define LAST_CPU_FIELD 17
#define THREADS_FIELD 20
#define START_TIME_FIELD 22
#define START_CODE_FIELD 26
#define END_CODE_FIELD 27
#define START_STACK_FIELD 28
#define ARG_START_FIELD 48 /* and then arg_end, env_start and env_end */
#define ENV_END_FIELD 51

/* Stops once it has @enough bytes. @status may be NULL. */
static GString *
read_start (gint32 tid, const char *name, gsize enough, struct stat *status)
{
  char block[8192];
  tacho_autofd int fd = -1;
  GString *text;

  g_snprintf (block, sizeof block, "/proc/%d/%s", tid, name);
  fd = open (block, O_RDONLY | O_CLOEXEC);
  if (fd < 0 || (status != NULL && fstat (fd, status) < 0))
    return NULL;
  text = g_string_new (NULL);
  for (ssize_t size; text->len < enough && (size = read (fd, block, sizeof block)) > 0;)
    g_string_append_len (text, block, size);
  if (text->len > 0)
    return text;
  g_string_free (text, TRUE);
  return NULL;
}

static GString *
read_file (gint32 tid, const char *name, struct stat *status)
{
  return read_start (tid, name, MAX_FILE_SIZE, status);
}

/* Reads a number and the character that must follow it. */
static gboolean
take_number (char **at, guint base, char separator, guint64 *value)
{
  if (!g_ascii_isxdigit (**at))
    return FALSE;
  *value = g_ascii_strtoull (*at, at, base);
  if (**at != separator)
    return separator == ' ' && **at == '\0';
  (*at)++;
  return TRUE;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static gboolean
parse_mapping (char *at, TachoMmapRecord *mmap, gboolean *executable)
{
  guint64 end;
  guint64 major;
  guint64 minor;

  *mmap = (TachoMmapRecord){ 0 };
  if (!take_number (&at, 16, '-', &mmap->runtime_addr) || !take_number (&at, 16, ' ', &end) ||
      end <= mmap->runtime_addr || strnlen (at, 5) < 5)
    return FALSE;
  *executable = at[2] == 'x';
  at += 5;
  if (!take_number (&at, 16, ' ', &mmap->file_offset) || !take_number (&at, 16, ':', &major) ||
      !take_number (&at, 16, ' ', &minor) || !take_number (&at, 10, ' ', &mmap->inode))
    return FALSE;
  at += strspn (at, " ");
  mmap->size = end - mmap->runtime_addr;
  mmap->device = makedev (major, minor);
  mmap->path = *at != '\0' ? at : "//anon";
  return TRUE;
}

/* Empties @mmaps. */
static void
report_all (GArray *mmaps, const TachoMmapRecord *around, TachoProcMapFunc func, gpointer data)
{
  for (guint i = 0; i < mmaps->len; i++)
    func (&g_array_index (mmaps, TachoMmapRecord, i), around, data);
  g_array_set_size (mmaps, 0);
}

void
tacho_proc_parse_maps (char *text, TachoProcMapFunc func, gpointer data)
{
  g_autoptr (GArray) anonymous = g_array_new (FALSE, FALSE, sizeof (TachoMmapRecord));
  TachoMmapRecord last_file = { 0 }, mmap;
  gboolean executable;

  for (char *line; (line = strsep (&text, "\n")) != NULL;)
    {
      if (!parse_mapping (line, &mmap, &executable))
        continue;
      if (mmap.inode == 0 || g_str_has_prefix (mmap.path, "/anon_hugepage"))
        {
          g_array_append_vals (anonymous, &mmap, executable ? 1 : 0);
          continue;
        }
      report_all (anonymous,
                  mmap.inode == last_file.inode && mmap.device == last_file.device ? &last_file
                                                                                   : NULL,
                  func, data);
      last_file = mmap;
      if (executable)
        func (&mmap, NULL, data);
    }
  report_all (anonymous, NULL, func, data);
}

GArray *
tacho_proc_list_mappings_of (gint32 tid, guint64 device, guint64 inode)
{
  GArray *mmaps = g_array_new (FALSE, FALSE, sizeof (TachoMmapRecord));
  g_autoptr (GString) text = read_file (tid, "maps", NULL);
  char *rest = text != NULL ? text->str : NULL;
  TachoMmapRecord mmap;
  gboolean executable;

  for (char *line; (line = strsep (&rest, "\n")) != NULL;)
    if (parse_mapping (line, &mmap, &executable) && mmap.device == device && mmap.inode == inode)
      {
        mmap.path = NULL;
        g_array_append_val (mmaps, mmap);
      }
  return mmaps;
}

char *
tacho_proc_dup_maps (gint32 pid, gint32 *tid)
{
  GString *text = read_file (*tid, "maps", NULL);

  if (text == NULL)
    {
      g_autofree char *path = g_strdup_printf ("/proc/%d/task", pid);
      g_autoptr (GDir) threads = g_dir_open (path, 0, NULL);
      const char *name;

      /* A few are enough: a kernel thread, or a process that is off limits, has none at all. */
      for (guint i = 0; text == NULL && i < 4 && threads != NULL; i++)
        if ((name = g_dir_read_name (threads)) != NULL)
          text = read_file (*tid = (gint32) g_ascii_strtoll (name, NULL, 10), "maps", NULL);
    }
  return text != NULL ? g_string_free (text, FALSE) : NULL;
}

/* Reads up to @count numbers from the line that starts with @key, and returns how many. */
static guint
read_field (const GString *text, const char *key, guint64 *values, guint count)
{
  char *at = strstr (text->str, key);
  guint found = 0;

  if (at != NULL)
    for (at += strlen (key); found < count && *at == '\t'; found++)
      values[found] = g_ascii_strtoull (at, &at, 10);
  return found;
}

gboolean
tacho_proc_read_status (gint32 tid, TachoProcStatus *status)
{
  struct stat file;
  g_autoptr (GString) text = read_file (tid, "status", &file);
  guint64 pids[33];
  guint64 uids[3];
  guint64 gids[3];
  guint depth;

  if (text == NULL || strstr (text->str, "\nVmSize:") == NULL ||
      read_field (text, "\nTgid:", pids, 1) != 1 || read_field (text, "\nUid:", uids, 3) != 3 ||
      read_field (text, "\nGid:", gids, 3) != 3)
    return FALSE;
  status->pid = (gint32) pids[0];
  depth = read_field (text, "\nNStgid:", pids, G_N_ELEMENTS (pids));
  status->inner_pid = depth > 0 ? (gint32) pids[depth - 1] : status->pid;
  depth = read_field (text, "\nNSpid:", pids, G_N_ELEMENTS (pids));
  status->inner_tid = depth > 0 ? (gint32) pids[depth - 1] : tid;
  status->uid = (guint32) uids[0];
  status->euid = (guint32) uids[1];

  /* The files of a process that is not dumpable belong to root. */
  status->owner = file.st_uid == uids[0] && uids[0] == uids[1] && uids[0] == uids[2] &&
                          gids[0] == gids[1] && gids[0] == gids[2]
                      ? status->uid
                      : 0;
  return TRUE;
}

char *
tacho_proc_dup_comm (gint32 tid)
{
  g_autoptr (GString) text = read_file (tid, "comm", NULL);

  return text != NULL ? g_strndup (text->str, text->len - 1) : NULL;
}

GString *
tacho_proc_read_arguments (gint32 pid)
{
  return read_start (pid, "cmdline", 2 * PATH_MAX, NULL);
}

gboolean
tacho_proc_read_arguments_at (gint32 tid, char *to, gsize size, gsize offset)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/cmdline", tid);
  tacho_autofd int fd = open (path, O_RDONLY | O_CLOEXEC);

  return fd >= 0 && pread (fd, to, size, (off_t) offset) == (ssize_t) size;
}

void
tacho_proc_touch_page (gint32 pid, guint64 runtime_addr)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/mem", pid);
  tacho_autofd int fd = open (path, O_RDONLY | O_CLOEXEC);
  char unused;

  if (fd >= 0)
    tacho_pread_all (fd, &unused, 1, runtime_addr);
}

char *
tacho_proc_dup_program (gint32 pid)
{
  g_autofree char *link = g_strdup_printf ("/proc/%d/exe", pid);

  return g_file_read_link (link, NULL);
}

char *
tacho_proc_dup_cgroup (gint32 tid)
{
  g_autoptr (GString) text = read_file (tid, "cgroup", NULL);
  const char *line = text != NULL ? strstr (g_string_prepend_c (text, '\n')->str, "\n0::") : NULL;

  return line != NULL ? g_strndup (line + 4, strcspn (line + 4, "\n")) : NULL;
}

static TachoArgumentArea
make_area (guint64 start, guint64 end, guint64 env_start, guint64 env_end)
{
  guint64 room = env_start == end ? MIN (env_end - end, TACHO_TITLE_ROOM) : 0;

  if (end <= start || end - start > G_MAXINT32 || env_end == 0)
    return (TachoArgumentArea){ 0 };
  return (TachoArgumentArea){ start, (guint32) (end - start), (guint32) (end - start + room) };
}

gboolean
tacho_proc_read_stat (gint32 pid, TachoProcStat *stat)
{
  g_autoptr (GString) text = read_file (pid, "stat", NULL);
  const char *at = text != NULL ? strrchr (text->str, ')') : NULL;
  gint64 tick_ns = TACHO_NS_PER_SECOND / sysconf (_SC_CLK_TCK);
  guint64 bounds[ENV_END_FIELD - ARG_START_FIELD + 1] = { 0 };

  *stat = (TachoProcStat){ .is_runnable = at != NULL && g_str_has_prefix (at, ") R") };
  for (guint field = 3; at != NULL && field <= ENV_END_FIELD; field++)
    {
      gint64 value = (at = strchr (at + 1, ' ')) != NULL ? g_ascii_strtoll (at, NULL, 10) : 0;

      if (field == PARENT_FIELD)
        stat->parent_pid = (gint32) value;
      else if (field == FLAGS_FIELD)
        stat->is_exiting = (value & PF_EXITING) != 0;
      else if (field >= FIRST_CPU_FIELD && field <= LAST_CPU_FIELD)
        stat->cpu_ns += value * tick_ns;
      else if (field == THREADS_FIELD)
        stat->n_threads = (guint) value;
      else if (field == START_TIME_FIELD)
        stat->start_ns = value * tick_ns;
      else if (field == START_CODE_FIELD)
        stat->start_code = (guint64) value;
      else if (field == END_CODE_FIELD)
        stat->end_code = (guint64) value;
      else if (field == START_STACK_FIELD)
        stat->start_stack = (guint64) value;
      else if (field >= ARG_START_FIELD)
        bounds[field - ARG_START_FIELD] = (guint64) value;
    }
  stat->arguments = make_area (bounds[0], bounds[1], bounds[2], bounds[3]);
  return at != NULL;
}

GArray *
tacho_proc_list_pids (void)
{
  g_autoptr (GDir) dir = g_dir_open ("/proc", 0, NULL);
  GArray *pids = g_array_new (FALSE, FALSE, sizeof (gint32));

  for (const char *name; dir != NULL && (name = g_dir_read_name (dir)) != NULL;)
    if (g_ascii_isdigit (*name))
      g_array_append_vals (pids, &(gint32){ (gint32) g_ascii_strtoll (name, NULL, 10) }, 1);
  return pids;
}

gint64
tacho_proc_get_start_ns (gint32 pid)
{
  TachoProcStat stat;

  return tacho_proc_read_stat (pid, &stat) ? tacho_boot_wall_ns () + stat.start_ns : 0;
}

guint64
tacho_proc_get_root_id (gint32 tid)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/root", tid);
  struct statx root;

  if (statx (AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &root) < 0)
    return 0;
  return tacho_hash (makedev (root.stx_dev_major, root.stx_dev_minor)) ^ root.stx_ino;
}

void
tacho_proc_read_loaders (gint32 tid, guint64 *entry_runtime_addr, guint64 *ld_runtime_addr)
{
  g_autoptr (GString) vector = read_file (tid, "auxv", NULL);
  TachoCursor cursor = tacho_cursor (vector != NULL ? vector->str : NULL, vector ? vector->len : 0);
  TachoCursor first = cursor;

  /* Tags are small, so a large one is a tag and a value of a 32-bit process. */
  gboolean wide = tacho_cursor_u64 (&first) <= G_MAXUINT16;

  *entry_runtime_addr = *ld_runtime_addr = 0;
  while (tacho_cursor_left (&cursor) > 0)
    {
      guint64 tag = wide ? tacho_cursor_u64 (&cursor) : tacho_cursor_u32 (&cursor);
      guint64 value = wide ? tacho_cursor_u64 (&cursor) : tacho_cursor_u32 (&cursor);

      if (tag == AT_ENTRY)
        *entry_runtime_addr = value;
      else if (tag == AT_BASE)
        *ld_runtime_addr = value;
    }
}

gboolean
tacho_proc_exists (gint32 tid)
{
  return tid > 0 && (kill (tid, 0) == 0 || errno != ESRCH);
}

gboolean
tacho_proc_get_mapped_identity (int fd, guint64 *device, guint64 *inode)
{
  void *mapped = mmap (NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
  g_autoptr (GString) text = NULL;
  char *rest;

  if (mapped == MAP_FAILED)
    return FALSE;
  text = read_file (getpid (), "maps", NULL);
  munmap (mapped, 1);
  rest = text != NULL ? text->str : NULL;
  for (char *line; (line = strsep (&rest, "\n")) != NULL;)
    {
      TachoMmapRecord mmap;
      gboolean executable;

      if (parse_mapping (line, &mmap, &executable) && mmap.runtime_addr == (guintptr) mapped)
        {
          *device = mmap.device;
          *inode = mmap.inode;
          return TRUE;
        }
    }
  return FALSE;
}
