/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a real worker on samples that this program takes of itself. */
#include "base/io.h"
#include "collector/stack-store.h"
#include "collector/workers/client.h"
#include "collector/workers/worker-process.h"
#include "symbolizer/arch/arch.h"
#include "tests/programs/processor.h"

#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define STORE_BUDGET (64 * 1024 * 1024)
#define SPACE 1
#define PROGRAM_FILE 1
#define SPARE_FILE 1000
#define SHORT_TIMEOUT_MS 100

extern void *__libc_stack_end;

typedef struct
{
  TachoWorker *worker;
  TachoStackStores *stores;
  TachoStackStore *store;
  GQueue stored;
  GArray *mappings;
  GArray *frames; /* of the last stack */
  TachoEnd end;
  guint64 n_unwound;
  GString *names; /* leaf first */
  guint32 culprit;
  TachoUserState sample; /* taken at the start */
  guint8 *stack;
} Fixture;

static const TachoArch *
get_arch (void)
{
  return tacho_arch_for_abi (tacho_processor_get_own ()->abi_64_bit);
}

static void
on_file_read (gpointer data, guint32 file, const char *build_id, TachoContent content)
{
  g_assert_cmpint (content != TACHO_CONTENT_OTHER, ==, build_id[0] != '\0');
}

static void
on_unwound (gpointer data, guint64 cookie, const TachoUnwound *stack)
{
  Fixture *self = data;

  g_assert_cmpuint (cookie, ==, self->n_unwound);
  self->n_unwound++;
  g_array_remove_range (self->frames, 0, self->frames->len - stack->n_kept);
  g_array_prepend_vals (self->frames, stack->frames, stack->n_frames);
  self->end = stack->end;
  tacho_stored_stack_unref (g_queue_pop_head (&self->stored));
}

static void
on_named (gpointer data, guint64 cookie, const TachoName *name)
{
  Fixture *self = data;

  g_string_append_printf (self->names, "%s;",
                          name->n_levels > 0 ? name->levels[0].function
                                             : tacho_unknown_describe (name->unknown)->key);
}

static int
add_object (struct dl_phdr_info *object, size_t size, void *data)
{
  Fixture *self = data;
  guint32 file = self->mappings->len + 1;
  const char *path = file == PROGRAM_FILE ? "/proc/self/exe" : object->dlpi_name;
  tacho_autofd int fd = open (path, O_RDONLY | O_CLOEXEC);

  for (const ElfW (Phdr) *segment = object->dlpi_phdr;
       segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
      {
        TachoMapping mapping = { object->dlpi_addr + segment->p_vaddr,
                                 segment->p_memsz,
                                 segment->p_offset,
                                 file,
                                 file == PROGRAM_FILE,
                                 FALSE };

        g_array_append_val (self->mappings, mapping);
      }
  g_assert_true (tacho_worker_add_file (self->worker, file, fd, -1, path));
  return 0;
}

static int
compare_mappings (gconstpointer a, gconstpointer b)
{
  return ((const TachoMapping *) a)->runtime_addr < ((const TachoMapping *) b)->runtime_addr ? -1
                                                                                             : 1;
}

/* Fills @state with a copy of this thread's stack, which the caller frees. */
static __attribute__ ((noinline, no_sanitize ("address", "thread"))) guint8 *
take_sample (TachoUserState *state)
{
  const TachoArch *arch = get_arch ();
  const volatile guint8 *sp;
  ucontext_t context = { 0 };
  guint8 *bytes;
  guint32 size;

  getcontext (&context);
  *state = (TachoUserState){ .abi = arch->abi, .regs_mask = G_MAXUINT64, .n_copies = 1 };
  for (guint reg = 0; reg < arch->n_regs; reg++)
    state->regs[arch->perf_regs[reg]] = SAVED_REGS (context)[arch->signal_slots[reg]];
  sp = GSIZE_TO_POINTER (state->regs[arch->perf_regs[arch->sp]]);
  size = (guint32) ((const guint8 *) __libc_stack_end - sp);
  bytes = g_malloc (size);
  for (guint32 i = 0; i < size; i++)
    bytes[i] = sp[i];
  state->copies[0] = (TachoStackCopy){ GPOINTER_TO_SIZE (sp), bytes, size, FALSE };
  return bytes;
}

static __attribute__ ((noinline)) void
start (Fixture *self, TachoWorkerOptions options)
{
  static const TachoWorkerCallbacks callbacks = { on_file_read, on_unwound, on_named, NULL };
  g_autoptr (GError) error = NULL;

  *self = (Fixture){ .mappings = g_array_new (FALSE, FALSE, sizeof (TachoMapping)),
                     .frames = g_array_new (FALSE, FALSE, sizeof (TachoFrame)),
                     .names = g_string_new (NULL) };
  self->stores = tacho_stack_stores_new (STORE_BUDGET);
  self->store = tacho_stack_stores_get (self->stores, (TachoUser){ 0 });
  options.stacks_fd = tacho_stack_store_get_fd (self->store);
  self->worker = tacho_worker_new (&options, &callbacks, self, &error);
  g_assert_no_error (error);
  self->stack = take_sample (&self->sample);
  dl_iterate_phdr (add_object, self);
  g_array_sort (self->mappings, compare_mappings);
  g_assert_true (tacho_worker_set_space (self->worker, SPACE, (TachoMapping *) self->mappings->data,
                                         self->mappings->len, (TachoKept){ 0 }));
}

static void
fixture_clear (Fixture *self)
{
  tacho_worker_free (self->worker);
  g_queue_clear_full (&self->stored, (GDestroyNotify) tacho_stored_stack_unref);
  tacho_stack_stores_free (self->stores);
  g_array_unref (self->mappings);
  g_array_unref (self->frames);
  g_string_free (self->names, TRUE);
  g_free (self->stack);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Fixture, fixture_clear)

/* Returns whether the worker answered everything. */
static gboolean
drain (Fixture *self)
{
  do
    {
      tacho_worker_wait (self->worker, 1000);
      if (!tacho_worker_dispatch (self->worker, &self->culprit))
        return FALSE;
    }
  while (!tacho_worker_is_idle (self->worker));
  return TRUE;
}

static gboolean
ask (Fixture *self, guint64 cookie, TachoUserState state)
{
  TachoStoredStack *stack = tacho_stack_store_add (self->store, &state);

  g_queue_push_tail (&self->stored, stack);
  return tacho_worker_unwind (self->worker, cookie, SPACE, 0, 0, stack->offset);
}

static gboolean
unwind (Fixture *self, const TachoUserState *state)
{
  g_assert_true (ask (self, self->n_unwound, *state));
  return drain (self);
}

static const char *
name_frames (Fixture *self)
{
  for (guint i = 0; i < self->frames->len; i++)
    {
      const TachoFrame *frame = &g_array_index (self->frames, TachoFrame, i);

      g_assert_true (tacho_worker_name (self->worker, i, frame->file, frame->addr));
    }
  g_assert_true (drain (self));
  return self->names->str;
}

static void
test_own_stack (gconstpointer mode)
{
  g_auto (Fixture) self;

  start (&self, (TachoWorkerOptions){ .unwind = GPOINTER_TO_UINT (mode) });
  g_assert_true (unwind (&self, &self.sample));
  g_test_message ("%s", name_frames (&self));
  g_assert_cmpint (self.end, ==, TACHO_END_ENTRY);
  g_assert_true (g_pattern_match_simple ("take_sample;start*;test_own_stack;*;main;*;_start;",
                                         self.names->str));
}

static void
test_cut_copy (void)
{
  g_auto (Fixture) self;
  g_autoptr (GArray) whole = NULL;

  start (&self, (TachoWorkerOptions){ 0 });
  g_assert_true (unwind (&self, &self.sample));
  whole = g_array_copy (self.frames);

  for (gint64 size = self.sample.copies[0].size - 128; size >= 0; size -= 101)
    {
      self.sample.copies[0].size = (guint32) size;
      self.sample.copies[0].hit_limit = size % 2 != 0;
      g_assert_true (unwind (&self, &self.sample));
      g_assert_cmpint (self.end, ==, size % 2 != 0 ? TACHO_END_COPY_LIMIT : TACHO_END_UNREADABLE);
      g_assert_cmpuint (self.frames->len, <, whole->len);
      g_assert_cmpint (
          memcmp (self.frames->data, whole->data, self.frames->len * sizeof (TachoFrame)), ==, 0);
    }
}

/* A profiled program chooses every byte of its registers and its stack. */
static void
test_scrambled_stacks (void)
{
  g_autoptr (GRand) chance = g_rand_new_with_seed (1);
  g_auto (Fixture) self;
  guint64 *words;
  gint32 n_words;

  start (&self, (TachoWorkerOptions){ 0 });
  words = (guint64 *) self.stack;
  n_words = (gint32) (self.sample.copies[0].size / sizeof *words);
  for (guint i = 0; i < 3000; i++)
    {
      const TachoMapping *mapping =
          &g_array_index (self.mappings, TachoMapping, i % self.mappings->len);
      guint64 code = mapping->runtime_addr + g_rand_int (chance) % mapping->size;

      words[g_rand_int_range (chance, 0, n_words)] =
          i % 3 ? code : self.sample.regs[get_arch ()->perf_regs[get_arch ()->sp]] + i;
      self.sample.regs[get_arch ()->perf_regs[get_arch ()->fp]] =
          words[g_rand_int_range (chance, 0, n_words)];
      self.sample.regs[get_arch ()->perf_regs[get_arch ()->ip]] = code;
      g_assert_true (ask (&self, i, self.sample));
      if (i % 100 == 99)
        g_assert_true (drain (&self));
    }
  g_assert_cmpuint (self.n_unwound, ==, 3000);
}

static void
test_missing_parts (void)
{
  g_auto (Fixture) self;
  guint64 chain[] = { (guintptr) take_sample, (guintptr) drain + 1, 0x7000, (guintptr) start };

  start (&self, (TachoWorkerOptions){ 0 });
  g_assert_true (unwind (&self, &(TachoUserState){ 0 }));
  g_assert_cmpint (self.end, ==, TACHO_END_NO_REGISTERS);

  g_assert_true (unwind (&self, &(TachoUserState){ .chain = chain, .n_chain = 2 }));
  g_assert_cmpint (self.end, ==, TACHO_END_UNSTATED);
  g_assert_true (unwind (&self, &(TachoUserState){ .chain = chain, .n_chain = 4 }));
  g_assert_cmpint (self.end, ==, TACHO_END_UNMAPPED);
  g_assert_cmpstr (name_frames (&self), ==, "take_sample;drain;");

  g_assert_true (tacho_worker_drop_file (self.worker, PROGRAM_FILE));
  g_assert_true (unwind (&self, &self.sample));
  g_assert_cmpint (self.end, ==, TACHO_END_NO_FILE);
  g_assert_cmpint (g_array_index (self.frames, TachoFrame, 0).kind, ==, TACHO_FRAME_OFFSET);

  g_assert_true (tacho_worker_drop_space (self.worker, SPACE));
  g_assert_true (unwind (&self, &self.sample));
  g_assert_cmpint (self.end, ==, TACHO_END_UNMAPPED);
  g_assert_cmpuint (self.frames->len, ==, 1);
}

static void
test_full_queue (void)
{
  g_auto (Fixture) self;
  guint64 n_queued = 0;

  start (&self, (TachoWorkerOptions){ 0 });
  while (tacho_worker_drop_space (self.worker, SPACE + 1))
    n_queued++;
  g_assert_cmpuint (n_queued, >, 1000);
  g_assert_true (drain (&self));
  g_assert_true (unwind (&self, &self.sample));
  g_assert_cmpint (self.end, ==, TACHO_END_ENTRY);
}

static void
test_killed (void)
{
  g_auto (Fixture) self;

  start (&self, (TachoWorkerOptions){ 0 });
  g_assert_true (drain (&self));
  kill (tacho_worker_get_pid (self.worker), SIGKILL);
  g_assert_cmpint (poll (&(struct pollfd){ tacho_worker_get_fd (self.worker), POLLIN, 0 }, 1, -1),
                   ==, 1);
  g_assert_false (unwind (&self, &(TachoUserState){ 0 }));
  g_assert_cmpuint (self.culprit, ==, 0);
  g_assert_false (tacho_worker_drop_space (self.worker, SPACE));
  g_assert_false (drain (&self));
}

static void
test_hung (void)
{
  g_auto (Fixture) self;
  GPid pid;

  start (&self, (TachoWorkerOptions){ .timeout_ms = SHORT_TIMEOUT_MS });
  pid = tacho_worker_get_pid (self.worker);
  kill (pid, SIGSTOP);
  g_assert_false (drain (&self));
  g_clear_pointer (&self.worker, tacho_worker_free);
  g_assert_cmpint (waitpid (pid, NULL, WNOHANG), ==, -1);
}

static void
test_watchdog_sees_a_loop (void)
{
  TachoWatchdog watchdog = { 0 };
  GPid pid = fork ();
  guint64 progress = 0;

  for (volatile gboolean is_child = pid == 0; is_child;)
    continue;
  while (++progress < 2 * TACHO_WATCHDOG_TICKS)
    {
      g_usleep (1000);
      g_assert_false (tacho_worker_process_is_hung (pid, &watchdog, progress, 1));
    }
  while (!tacho_worker_process_is_hung (pid, &watchdog, progress, 10))
    g_usleep (20000);
  kill (pid, SIGKILL);
  g_assert_cmpint (waitpid (pid, NULL, 0), ==, pid);
}

static void
test_lacks_cpu (void)
{
  gint64 first_cpu_ns = 0;
  GPid pid = fork ();

  for (volatile gboolean is_child = pid == 0; is_child;)
    continue;
  while (tacho_worker_process_lacks_cpu (pid, &first_cpu_ns, G_GINT64_CONSTANT (10000000)))
    g_usleep (1000);
  while (!tacho_worker_process_lacks_cpu (pid, &first_cpu_ns, G_MAXINT64))
    g_usleep (1000);
  kill (pid, SIGSTOP);
  g_assert_cmpint (waitpid (pid, NULL, WUNTRACED), ==, pid);
  g_assert_false (tacho_worker_process_lacks_cpu (pid, &first_cpu_ns, G_MAXINT64));
  kill (pid, SIGKILL);
  g_assert_cmpint (waitpid (pid, NULL, 0), ==, pid);
}

/* As after a suspend: much time has passed, but the parent saw none of it. */
static void
test_paused_with_parent (void)
{
  g_auto (Fixture) self;

  start (&self, (TachoWorkerOptions){ .timeout_ms = SHORT_TIMEOUT_MS });
  kill (tacho_worker_get_pid (self.worker), SIGSTOP);
  tacho_worker_submit (self.worker);
  g_usleep (2 * SHORT_TIMEOUT_MS * 1000);
  g_assert_true (tacho_worker_dispatch (self.worker, &self.culprit));
}

static void
test_survives_signals (void)
{
  g_auto (Fixture) self;

  start (&self, (TachoWorkerOptions){ 0 });
  kill (tacho_worker_get_pid (self.worker), SIGTERM);
  kill (tacho_worker_get_pid (self.worker), SIGINT);
  kill (tacho_worker_get_pid (self.worker), SIGHUP);
  g_assert_true (drain (&self));
}

static void
test_truncated_file (void)
{
  g_auto (Fixture) self;
  tacho_autofd int fd = tacho_open_scratch (NULL);
  g_autofree char *bytes = NULL;
  gsize size;

  /* The crash is wanted, so a sanitizer must not report it. */
  g_setenv ("ASAN_OPTIONS", "handle_sigbus=0", TRUE);
  g_setenv ("TSAN_OPTIONS", "handle_sigbus=0", TRUE);
  start (&self, (TachoWorkerOptions){ 0 });
  g_assert_true (g_file_get_contents ("/proc/self/exe", &bytes, &size, NULL));
  g_assert_true (tacho_write_all (fd, bytes, size));
  g_assert_true (tacho_worker_add_file (self.worker, SPARE_FILE, fd, -1, "/shrinking"));
  g_assert_true (drain (&self));

  g_assert_cmpint (ftruncate (fd, 0), ==, 0);
  g_assert_true (tacho_worker_name (self.worker, 0, PROGRAM_FILE, 0));
  g_assert_true (tacho_worker_name (self.worker, 0, SPARE_FILE, 0));
  g_assert_false (drain (&self));
  g_assert_cmpuint (self.culprit, ==, SPARE_FILE);
}

static void
test_ends_with_parent (void)
{
  int channel[2], status;
  GPid parent, worker;

  g_assert_cmpint (prctl (PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), ==, 0);
  g_assert_cmpint (pipe (channel), ==, 0);
  parent = fork ();
  if (parent == 0)
    {
      Fixture self;

      start (&self, (TachoWorkerOptions){ 0 });
      worker = tacho_worker_get_pid (self.worker);
      tacho_write_all (channel[1], &worker, sizeof worker);
      raise (SIGKILL);
    }
  g_assert_cmpint (read (channel[0], &worker, sizeof worker), ==, sizeof worker);
  g_assert_cmpint (waitpid (parent, NULL, 0), ==, parent);
  g_assert_cmpint (waitpid (worker, &status, 0), ==, worker);
  g_assert_cmpint (status, ==, 0);
}

static void
test_is_confined (void)
{
  static const char *const lines[] = { "CapPrm:\t0000000000000000\n", "CapAmb:\t0000000000000000\n",
                                       "NoNewPrivs:\t1\n", "Seccomp:\t2\n" };
  g_autofree char *path = NULL, *status = NULL;
  g_auto (Fixture) self;

  start (&self, (TachoWorkerOptions){ 0 });
  g_assert_true (drain (&self));
  path = g_strdup_printf ("/proc/%d/status", tacho_worker_get_pid (self.worker));
  g_assert_true (g_file_get_contents (path, &status, NULL, NULL));
  for (gsize i = 0; i < G_N_ELEMENTS (lines); i++)
    g_assert_nonnull (strstr (status, lines[i]));
}

static guint
count_fds (GPid pid)
{
  g_autofree char *path = g_strdup_printf ("/proc/%d/fd", pid);
  g_autoptr (GDir) folder = g_dir_open (path, 0, NULL);
  guint count = 0;

  while (folder != NULL && g_dir_read_name (folder) != NULL)
    count++;
  return count;
}

static void
test_descriptors (void)
{
  tacho_autofd int stray_fd = fcntl (STDOUT_FILENO, F_DUPFD, 100);
  tacho_autofd int root_fd = open ("/", O_PATH | O_CLOEXEC);
  tacho_autofd int fd = open ("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  g_auto (Fixture) self;
  guint count;

  g_assert_cmpint (stray_fd, >=, 0);
  start (&self, (TachoWorkerOptions){ 0 });
  for (guint32 file = SPARE_FILE; file < SPARE_FILE + 1000; file++)
    while (!tacho_worker_add_file (self.worker, file, fd, root_fd, "/program"))
      g_assert_true (drain (&self));
  g_assert_true (drain (&self));

  /* The three standard ones, the socket, the eventfd and the one root. */
  count = count_fds (tacho_worker_get_pid (self.worker));
  if (count == 0)
    g_test_skip ("needs root to look into a process that is not dumpable");
  else
    g_assert_cmpuint (count, ==, 6);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_data_func ("/worker/own-stack", GUINT_TO_POINTER (TACHO_UNWIND_AUTO), test_own_stack);
  g_test_add_data_func ("/worker/own-stack-by-libunwind", GUINT_TO_POINTER (TACHO_UNWIND_LIBUNWIND),
                        test_own_stack);
  g_test_add_func ("/worker/cut-copy", test_cut_copy);
  g_test_add_func ("/worker/scrambled-stacks", test_scrambled_stacks);
  g_test_add_func ("/worker/missing-parts", test_missing_parts);
  g_test_add_func ("/worker/full-queue", test_full_queue);
  g_test_add_func ("/worker/killed", test_killed);
  g_test_add_func ("/worker/hung", test_hung);
  g_test_add_func ("/worker/only-a-runnable-one-lacks-a-cpu", test_lacks_cpu);
  g_test_add_func ("/worker/watchdog-sees-a-loop", test_watchdog_sees_a_loop);
  g_test_add_func ("/worker/paused-with-parent", test_paused_with_parent);
  g_test_add_func ("/worker/survives-signals", test_survives_signals);
  g_test_add_func ("/worker/truncated-file", test_truncated_file);
  g_test_add_func ("/worker/ends-with-parent", test_ends_with_parent);
  g_test_add_func ("/worker/is-confined", test_is_confined);
  g_test_add_func ("/worker/descriptors", test_descriptors);
  return g_test_run () == 0 ? EXIT_SUCCESS
                            : EXIT_FAILURE; /* no tail call: main must be on the stack */
}
