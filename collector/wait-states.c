/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "collector/wait-states.h"

typedef struct
{
  TachoState state;
  const char *patterns; /* between spaces */
} Sign;

/* The innermost function that is here decides. The kernel leaves the scheduler's own functions out
 * of the stack of a task that still waits, and these include most that sleep or take a lock. So
 * each state has their callers too. */
static const Sign signs[] = {
  { TACHO_STATE_STOPPED,
    "do_signal_stop ptrace_stop ptrace_notify do_freezer_trap __refrigerator get_signal" },
  { TACHO_STATE_LOCK,
    "futex_* __futex_wait do_futex *mutex_lock* *rt_mutex_* rwsem_down_* down_read* down_write* "
    "percpu_rwsem_wait __percpu_down_read *locks_lock_inode_wait *_lock_inode_wait "
    "do_lock_file_wait fcntl_setlk *_sys_flock *do_semtimedop __lock_sock lock_sock_nested" },
  { TACHO_STATE_POLL,
    "ep_poll do_epoll_*wait* do_poll do_sys_poll do_select core_sys_select "
    "io_cqring_wait* *_sys_io_uring_enter read_events do_io_getevents "
    "eventfd_read signalfd_read* inotify_read fanotify_read io_wq_worker io_sq_thread" },
  { TACHO_STATE_SLEEP, "do_nanosleep hrtimer_nanosleep* common_nsleep* *_sys_pause sigsuspend "
                       "*_sigsuspend do_sigtimedwait timerfd_read* alarmtimer_do_nsleep" },
  { TACHO_STATE_CHILD, "do_wait kernel_wait4 kernel_waitid wait_for_vfork_done" },
  { TACHO_STATE_PIPE, "*pipe_read *pipe_write pipe_wait_* fifo_open wait_for_partner do_msgrcv "
                      "do_msgsnd do_mq_timed*" },
  { TACHO_STATE_NETWORK,
    "sk_wait_data sk_stream_wait_* sock_alloc_send_pskb __skb_wait_for_more_packets tcp_* udp_* "
    "inet_* __inet_* inet6_* unix_* __unix_* sock_recvmsg sock_sendmsg sock_read_iter "
    "sock_write_iter do_accept __sys_accept4 __sys_connect __sys_recv* __sys_send* rpc_wait_* "
    "__rpc_execute" },
  { TACHO_STATE_DISK, "io_schedule* folio_wait_* __folio_lock* balance_dirty_pages* submit_bio* "
                      "blk_* rq_qos_wait jbd2_* xlog_* xfs_buf_* __wait_on_buffer *iomap_dio_rw "
                      "wb_wait_for_completion vfs_fsync* do_fsync ksys_sync *_sync_file" },

  /* What a system call is for says nothing of a fault, a lack of memory or an exit inside it. */
  { TACHO_STATE_OTHER,
    "do_exit *coredump* task_work_run *exc_page_fault do_mem_abort handle_mm_fault "
    "try_to_free_* *alloc_pages* *alloc_frozen_pages*" },
};

static const char scheduler[] =
    "bpf_* __bpf_* ___bpf_* __traceiter_* trace_call_bpf kprobe_* ftrace_* *finish_task_switch "
    "__schedule schedule schedule_tail *preempt_schedule* __cond_resched *exit_to_user_mode* "
    "irqentry_exit* asm_sysvec_* asm_common_interrupt "
    "do_notify_resume el?_interrupt __el0_irq_handler_common el0t_*_irq* el1h_64_irq*";

static const char *
get_function (const TachoDict *dict, TachoId frames)
{
  TachoId symbol = tacho_dict_location (dict, tacho_dict_stack (dict, frames)->location)->symbol;

  return tacho_dict_string (dict, tacho_dict_symbol (dict, symbol)->function);
}

static gboolean
matches (const char *patterns, const char *function)
{
  g_auto (GStrv) each = g_strsplit (patterns, " ", -1);

  for (char **pattern = each; *pattern != NULL; pattern++)
    if (g_pattern_match_simple (*pattern, function))
      return TRUE;
  return FALSE;
}

TachoState
tacho_wait_find_state (const TachoDict *dict, TachoId kernel_frames, gboolean is_for_io)
{
  TachoState state = TACHO_STATE_OTHER;

  for (TachoId id = kernel_frames; id != 0; id = tacho_dict_stack (dict, id)->caller)
    for (gsize i = 0; i < G_N_ELEMENTS (signs); i++)
      if (matches (signs[i].patterns, get_function (dict, id)))
        {
          state = signs[i].state;
          break;
        }

  /* io_uring claims that for any request, also one on a socket. */
  return is_for_io && state != TACHO_STATE_POLL ? TACHO_STATE_DISK : state;
}

TachoId
tacho_wait_trim_frames (TachoDict *dict, TachoId kernel_frames)
{
  g_autoptr (GArray) ids = g_array_new (FALSE, FALSE, sizeof (TachoId));
  TachoId trimmed = 0;
  guint count;

  for (TachoId id = kernel_frames; id != 0; id = tacho_dict_stack (dict, id)->caller)
    g_array_append_val (ids, id);
  for (count = ids->len; count > 0; count--)
    {
      const char *function = get_function (dict, g_array_index (ids, TachoId, count - 1));

      if (*function != '\0' && !matches (scheduler, function))
        break;
    }
  while (count-- > 0)
    trimmed = tacho_dict_add_stack (
        dict, trimmed, tacho_dict_stack (dict, g_array_index (ids, TachoId, count))->location);
  return trimmed;
}
