package dev.sluice.server.access;

/** A program that uses the agent, with its rights. */
public record Client(String name) {
    public static final Client ANYONE = new Client("a client");

    public boolean mayRead(String topic) {
        return true;
    }

    public boolean mayUseTable(String table) {
        return true;
    }
}
