package dev.sluice.server.access;

import dev.sluice.store.disk.RefusedException;

/** A client lacks the right for a request, of which nothing has been done. */
public final class AccessDeniedException extends RefusedException {
    private static final long serialVersionUID = 1;

    final transient Client client;

    AccessDeniedException(Client client, String reason) {
        super(reason);
        this.client = client;
    }
}
