// Preloaded into an agent, to give it a wrong clock, a bad disk or a sudden end from outside. See Mishaps.java.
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

enum { SYNCS_WORK, SYNCS_DO_NOTHING, SYNCS_FAIL };

// Shared with the test through a file.
struct orders {
  int64_t clock_offset_seconds;
  int64_t syncs;
  int64_t calls_to_live;
  char fatal_call[128];
};

static struct orders none;
static volatile struct orders *orders = &none;

__attribute__((constructor)) static void read_orders(void) {
  int file = open(getenv("MISHAPS"), O_RDWR);
  orders = mmap(NULL, sizeof none, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
}

static void die_if_due(const char *call, const char *path) {
  char thread[16], description[4200];
  prctl(PR_GET_NAME, thread);
  snprintf(description, sizeof description, "%s %s %s", call, thread, path);
  if (orders->calls_to_live > 0 && fnmatch((const char *) orders->fatal_call, description, 0) == 0 &&
      __sync_sub_and_fetch(&orders->calls_to_live, 1) == 0) {
    raise(SIGKILL);
  }
}

static int sync_as_ordered(long number, int file) {
  char link[32], path[4096] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 1) > 0) die_if_due("sync", path);
  if (orders->syncs == SYNCS_FAIL) {
    errno = EIO;
    return -1;
  }
  return orders->syncs == SYNCS_DO_NOTHING ? 0 : syscall(number, file);
}

int fsync(int file) { return sync_as_ordered(SYS_fsync, file); }

int fdatasync(int file) { return sync_as_ordered(SYS_fdatasync, file); }

int unlink(const char *path) {
  die_if_due("unlink", path);
  return unlinkat(AT_FDCWD, path, 0);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
  int result = syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec += orders->clock_offset_seconds;
  return result;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
  struct timespec exact;
  clock_gettime(CLOCK_REALTIME, &exact);
  TIMESPEC_TO_TIMEVAL(now, &exact);
  return 0;
}

// A deadline on the wrong clock must be put back on the kernel's. In glibc, bit 1 marks a monotonic condition.
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
  struct timespec real = *deadline;
  int monotonic = condition->__data.__wrefs & 2;
  if (!monotonic) real.tv_sec -= orders->clock_offset_seconds;
  return pthread_cond_clockwait(condition, mutex, monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, &real);
}
