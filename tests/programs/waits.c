/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Waits in known ways. A scene prints what it has measured itself, as lines of a name and
 * nanoseconds, since a busy machine makes everything take longer than it was meant to.
 *
 *   waits mix WAIT-US TOTAL-MS   waits states     waits convoy            waits deadlock
 *   waits idle THREADS           waits crowd N    waits ping-pong ROUNDS  waits flush FILE
 *   waits crash */
#include "spin.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CAUSE_MS 60
#define N_REBUILDS 6
#define SMALL_STACK (64 * 1024)

#define TIMED(sum, call)                                                                           \
  do                                                                                               \
    {                                                                                              \
      (sum) -= now_ns ();                                                                          \
      call;                                                                                        \
      (sum) += now_ns ();                                                                          \
    }                                                                                              \
  while (0)

static pthread_mutex_t locks[] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_cond_t work_has_come = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static int there[2], back[2];
static volatile int is_over;

static long long
now_ns (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void
check (int is_good)
{
  if (!is_good)
    abort ();
}

static pthread_t
start (void *(*function) (void *), void *data)
{
  pthread_attr_t attributes;
  pthread_t thread;

  pthread_attr_init (&attributes);
  pthread_attr_setstacksize (&attributes, SMALL_STACK);
  check (pthread_create (&thread, &attributes, function, data) == 0);
  return thread;
}

static void
say_ready (void)
{
  puts ("ready");
  fflush (stdout);
}

static KEEP void
compute (long microseconds)
{
  for (long long end = thread_cpu_us () + microseconds; thread_cpu_us () < end;)
    continue;
}

static KEEP void
nap (long microseconds)
{
  nanosleep (&(struct timespec){ microseconds / 1000000, microseconds % 1000000 * 1000 }, NULL);
  NO_TAIL_CALL ();
}

static KEEP void
await_events (long microseconds)
{
  ppoll (NULL, 0, &(struct timespec){ microseconds / 1000000, microseconds % 1000000 * 1000 },
         NULL);
  NO_TAIL_CALL ();
}

static KEEP void
mix (long wait_us, long total_ms)
{
  long long begin = now_ns (), computing = 0, napping = 0, polling = 0;

  /* With slack, the kernel would end these waits at the ticks of a fast sampler. */
  prctl (PR_SET_TIMERSLACK, 1);
  do
    {
      TIMED (computing, compute (wait_us / 3));
      TIMED (napping, nap (wait_us));
      TIMED (polling, await_events (wait_us / 2));
    }
  while (now_ns () - begin < total_ms * 1000000);
  printf ("mix %lld\ncompute %lld\nnap %lld\nawait_events %lld\n", now_ns () - begin, computing,
          napping, polling);
}

static KEEP void
send_byte (int fd)
{
  check (write (fd, "", 1) == 1);
}

static KEEP void
receive_byte (int fd)
{
  check (read (fd, &(char){ 0 }, 1) == 1);
}

/* Returns a while after the first thread of @pid has blocked, however busy the machine is. */
static void
let_sleep (pid_t pid)
{
  char path[64], text[64] = "";

  snprintf (path, sizeof path, "/proc/%d/task/%d/stat", pid, pid);
  while (strstr (text, ") S") == NULL)
    {
      int fd = open (path, O_RDONLY);

      usleep (1000);
      check (read (fd, text, sizeof text - 1) > 0);
      close (fd);
    }
  usleep (CAUSE_MS * 1000);
}

static KEEP void *
answer (void *fds)
{
  let_sleep (getpid ());
  send_byte (((int *) fds)[1]);
  return NULL;
}

static void
await_answer (int *fds)
{
  pthread_t thread = start (answer, fds);

  receive_byte (fds[0]);
  pthread_detach (thread);
}

static KEEP void
meet_pipe (void)
{
  check (pipe (there) == 0);
  await_answer (there);
  NO_TAIL_CALL ();
}

static KEEP void
meet_network (void)
{
  check (socketpair (AF_UNIX, SOCK_STREAM, 0, there) == 0);
  await_answer (there);
  NO_TAIL_CALL ();
}

static KEEP void *
hold_lock (void *unused)
{
  pthread_mutex_lock (&locks[0]);
  pthread_barrier_wait (&barrier);
  let_sleep (getpid ());
  pthread_mutex_unlock (&locks[0]);
  return NULL;
}

static KEEP void
meet_lock (void)
{
  pthread_t thread = start (hold_lock, NULL);

  pthread_barrier_wait (&barrier);
  pthread_mutex_lock (&locks[0]);
  pthread_join (thread, NULL);
  NO_TAIL_CALL ();
}

static KEEP void
meet_stopped (void)
{
  raise (SIGSTOP);
  NO_TAIL_CALL ();
}

static KEEP void
meet_child (void)
{
  pid_t child = fork ();

  if (child == 0)
    {
      let_sleep (getppid ());
      meet_stopped ();
      _exit (0);
    }
  waitpid (child, NULL, WUNTRACED);
  usleep (CAUSE_MS * 1000);
  kill (child, SIGCONT);
  waitpid (child, NULL, 0);
  NO_TAIL_CALL ();
}

static KEEP void
await_crash (void)
{
  if (fork () == 0)
    {
      let_sleep (getppid ());
      prctl (PR_SET_DUMPABLE, 0); /* so that it leaves no core */
      __builtin_trap ();
    }
  wait (NULL);
  NO_TAIL_CALL ();
}

static KEEP void *
meet_cpu (void *unused)
{
  pthread_barrier_wait (&barrier);
  spin_ms (CAUSE_MS);
  return NULL;
}

static KEEP void
meet_other (void)
{
  int master = posix_openpt (O_RDWR | O_NOCTTY);

  check (master >= 0 && unlockpt (master) == 0);
  await_answer ((int[]){ master, open (ptsname (master), O_RDWR | O_NOCTTY) });
  NO_TAIL_CALL ();
}

static void
keep_to_one_cpu (void)
{
  cpu_set_t cpus;

  CPU_ZERO (&cpus);
  CPU_SET (sched_getcpu (), &cpus);
  sched_setaffinity (0, sizeof cpus, &cpus);
}

static KEEP void
meet_states (void)
{
  pthread_t rival;

  nap (CAUSE_MS * 1000L);
  await_events (CAUSE_MS * 1000L);
  meet_pipe ();
  meet_network ();
  meet_lock ();
  meet_child ();
  meet_other ();
  keep_to_one_cpu ();
  rival = start (meet_cpu, NULL);
  meet_cpu (NULL);
  pthread_join (rival, NULL);
}

static KEEP void
cache_rebuild (void)
{
  pthread_mutex_lock (&locks[0]);
  pthread_barrier_wait (&barrier);
  let_sleep (getpid ());
  pthread_mutex_unlock (&locks[0]);
  NO_TAIL_CALL ();
}

static KEEP void
cache_get (void)
{
  pthread_mutex_lock (&locks[0]);
  pthread_mutex_unlock (&locks[0]);
  NO_TAIL_CALL ();
}

static KEEP void *
maintain (void *unused)
{
  for (int i = 0; i < N_REBUILDS; i++)
    {
      cache_rebuild ();
      pthread_barrier_wait (&barrier);
    }
  return NULL;
}

static KEEP void
convoy (void)
{
  pthread_t thread = start (maintain, NULL);

  for (int i = 0; i < N_REBUILDS; i++)
    {
      pthread_barrier_wait (&barrier);
      cache_get ();
      pthread_barrier_wait (&barrier);
    }
  pthread_join (thread, NULL);
}

static KEEP void
take_second_lock (pthread_mutex_t *lock)
{
  pthread_mutex_lock (lock);
  NO_TAIL_CALL ();
}

static KEEP void *
transfer (void *first)
{
  pthread_mutex_lock (first);
  pthread_barrier_wait (&barrier);
  take_second_lock (first == &locks[0] ? &locks[1] : &locks[0]);
  return NULL;
}

static KEEP void *
await_work (void *unused)
{
  static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;

  pthread_mutex_lock (&queue);
  while (!is_over)
    pthread_cond_wait (&work_has_come, &queue);
  return NULL;
}

static KEEP void *
fidget (void *unused)
{
  long long begin = now_ns ();

  while (now_ns () - begin < 1000000000)
    nap (1000);
  printf ("%d %lld\n", gettid (), now_ns () - begin);
  return NULL;
}

static KEEP void *
pong (void *unused)
{
  while (!is_over)
    {
      receive_byte (there[0]);
      send_byte (back[1]);
    }
  return NULL;
}

static KEEP void
ping (long rounds)
{
  struct timespec used;

  check (pipe (there) == 0 && pipe (back) == 0);
  keep_to_one_cpu ();
  start (pong, NULL);
  while (rounds-- > 0)
    {
      send_byte (there[1]);
      receive_byte (back[0]);
    }
  clock_gettime (CLOCK_PROCESS_CPUTIME_ID, &used);
  printf ("cpu %lld\n", used.tv_sec * 1000000000LL + used.tv_nsec);
}

static KEEP void
meet_disk (const char *path)
{
  static char block[1 << 20] __attribute__ ((aligned (4096)));
  int fd = open (path, O_WRONLY | O_CREAT | O_DIRECT, 0600);

  for (int i = 0; i < 4; i++)
    check (write (fd, block, sizeof block) == sizeof block && fsync (fd) == 0);
}

int
main (int argc, char **argv)
{
  long number = argc > 2 ? strtol (argv[2], NULL, 10) : 0;
  pthread_t threads[1000];

  pthread_barrier_init (&barrier, NULL, 2);
  if (strcmp (argv[1], "mix") == 0)
    mix (number, strtol (argv[3], NULL, 10));
  else if (strcmp (argv[1], "states") == 0)
    meet_states ();
  else if (strcmp (argv[1], "convoy") == 0)
    convoy ();
  else if (strcmp (argv[1], "ping-pong") == 0)
    ping (number);
  else if (strcmp (argv[1], "crash") == 0)
    await_crash ();
  else if (strcmp (argv[1], "flush") == 0)
    meet_disk (argv[2]);
  else if (strcmp (argv[1], "crowd") == 0)
    {
      for (long i = 0; i < number; i++)
        threads[i] = start (fidget, NULL);
      for (long i = 0; i < number; i++)
        pthread_join (threads[i], NULL);
    }
  else
    {
      for (long i = 0; i < number; i++)
        start (await_work, NULL);
      for (int i = 0; i < 2 && strcmp (argv[1], "deadlock") == 0; i++)
        start (transfer, &locks[i]);
      say_ready ();
      pause ();
    }
  return 0;
}
