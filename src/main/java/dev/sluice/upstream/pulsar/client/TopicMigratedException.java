package dev.sluice.upstream.pulsar.client;

/** A broker has ended a consumer, because the topic goes on at another cluster. */
public final class TopicMigratedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final String serviceUrl;

    TopicMigratedException(String serviceUrl) {
        super("the topic has migrated to another cluster", null, false, false);
        this.serviceUrl = serviceUrl;
    }

    public String serviceUrl() {
        return serviceUrl;
    }
}
