package dev.sluice.server.access;

/** What a kind of request needs. Where a topic or a table is meant, it is the first name in the request. */
public enum Permission {
    /** Nothing, because the response reveals nothing about this agent. */
    PUBLIC,
    /** Any client. The handler must limit what it shows or changes to what that {@link Client} may use. */
    ANY_CLIENT,
    WRITE_TOPIC,
    READ_TOPIC,
    USE_TABLE,
    /** For requests that affect the whole agent. Each is logged. */
    ADMIN,
    /** For requests that destroy data. As {@link #ADMIN}, but from another host {@code sluice.token} is not enough. */
    DESTROY
}
