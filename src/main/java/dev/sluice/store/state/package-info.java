/**
 * State that is stored beside the logs: table rows, producers' sequence ids, open Kafka transactions, and the
 * connectors' state. The store does not interpret this state.
 *
 * <p>Every change is part of a {@link dev.sluice.store.log.Commit}, so it reaches the disk atomically with the messages
 * that it refers to. A method that takes the commit also sees that commit's earlier writes.
 */
@NullMarked
package dev.sluice.store.state;

import org.jspecify.annotations.NullMarked;
