package dev.sluice.forward;

/**
 * A position in a lane, with the lane's message counts at that position.
 *
 * @param settled how many of the lane's messages come before {@code position}
 * @param expired how many of those expired since the agent started
 * @param superseded how many of those were superseded since the agent started
 * @param retimed how many of those were retimed since the agent started
 */
record LaneCursor(long position, long settled, long expired, long superseded, long retimed) {}
