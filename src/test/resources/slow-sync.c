/* For LD_PRELOAD: makes each sync take at least SYNC_MILLIS, as on slow flash. The sync itself still happens. */
#define _GNU_SOURCE
#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int slowly(long call, int file) {
  struct timespec end;
  clock_gettime(CLOCK_MONOTONIC, &end);
  long nanos = end.tv_nsec + SYNC_MILLIS * 1000000L;
  end.tv_sec += nanos / 1000000000;
  end.tv_nsec = nanos % 1000000000;
  int result = syscall(call, file);
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR) {
  }
  return result;
}

int fsync(int file) { return slowly(SYS_fsync, file); }

int fdatasync(int file) { return slowly(SYS_fdatasync, file); }
