// Preloaded into an agent to inject a wrong clock, failing or hanging syncs, or a kill. FaultInjector.java controls it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { SYNCS_WORK, SYNCS_DO_NOTHING, SYNCS_FAIL, SYNCS_HANG, FLUSHES_FILL_THE_DISK };

// Shared with the test through a memory-mapped file.
struct control {
  int64_t clock_offset_seconds;
  int64_t sync_mode;
  int64_t calls_until_kill;
  char kill_pattern[128];
};

static struct control none;
static volatile struct control *control = &none;

__attribute__((constructor)) static void map_control_file(void) {
  int file = open(getenv("FAULT_CONTROL_FILE"), O_RDWR);
  control = mmap(NULL, sizeof none, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
}

static void kill_if_due(const char *call, const char *path) {
  char thread[16], description[4200];
  prctl(PR_GET_NAME, thread);
  snprintf(description, sizeof description, "%s %s %s", call, thread, path);
  if (control->calls_until_kill > 0 && fnmatch((const char *) control->kill_pattern, description, 0) == 0 &&
      __sync_sub_and_fetch(&control->calls_until_kill, 1) == 0) {
    raise(SIGKILL);
  }
}

static int sync_with_faults(long number, int file) {
  char link[32], path[4096] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 1) > 0) kill_if_due("sync", path);
  while (control->sync_mode == SYNCS_HANG) usleep(10000);
  if (control->sync_mode == FLUSHES_FILL_THE_DISK && fnmatch("*.blob", path, 0) == 0) {
    sleep(1);
    errno = ENOSPC;
    return -1;
  }
  if (control->sync_mode == SYNCS_FAIL) {
    errno = EIO;
    return -1;
  }
  return control->sync_mode == SYNCS_DO_NOTHING ? 0 : syscall(number, file);
}

int fsync(int file) { return sync_with_faults(SYS_fsync, file); }

int fdatasync(int file) { return sync_with_faults(SYS_fdatasync, file); }

int unlink(const char *path) {
  kill_if_due("unlink", path);
  return unlinkat(AT_FDCWD, path, 0);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
  int result = syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec += control->clock_offset_seconds;
  return result;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
  struct timespec exact;
  clock_gettime(CLOCK_REALTIME, &exact);
  TIMESPEC_TO_TIMEVAL(now, &exact);
  return 0;
}

// Converts a deadline from the shifted clock back to the kernel's. In glibc, bit 1 marks a monotonic condition.
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
  struct timespec real = *deadline;
  int monotonic = condition->__data.__wrefs & 2;
  if (!monotonic) real.tv_sec -= control->clock_offset_seconds;
  return pthread_cond_clockwait(condition, mutex, monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, &real);
}
