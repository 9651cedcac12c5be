/**
 * Copies of a whole store. A running agent sends its copy as a zip archive, and the command unpacks it, so the agent
 * never writes outside its store.
 *
 * <ul>
 *   <li>A backup is the store as it was at one moment, and shares no file with it.
 *   <li>A backup that was interrupted is refused by every agent and command.
 *   <li>What a running backup keeps on the agent's disk counts against the quota, and is deleted at the next start.
 * </ul>
 */
@NullMarked
package dev.sluice.store.backup;

import org.jspecify.annotations.NullMarked;
