package dev.sluice.client;

/** A blocking call to the agent. */
@FunctionalInterface
interface AgentCall<T> {
    T run() throws SluiceException;
}
