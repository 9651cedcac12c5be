package dev.sluice.server.access;

import dev.sluice.config.LiveSettings;
import dev.sluice.message.internal.text.Text;
import dev.sluice.store.Store;
import java.util.Map;

/** The rules for a restricted client's requests that could affect other clients, or use the agent's own credentials. */
public final class ClientPolicy {
    private final LiveSettings settings;
    private final Store store;

    public ClientPolicy(LiveSettings settings, Store store) {
        this.settings = settings;
        this.store = store;
    }

    /** Checks that the client may declare a new table with these settings. The table's name has been checked. */
    public void checkDeclaration(Client client, Map<String, String> keys) {
        String topic = keys.get("topic");
        if (!client.isRestricted() || topic == null) {
            return;
        }
        client.checkRead(topic);
        if (!keys.containsKey("cluster")) {
            return;
        }
        // A wildcard is meant for this agent's topics, and must not open all topics of a cluster.
        if (client.read().stream().noneMatch(pattern -> pattern.isLiteral(topic))) {
            throw client.lacks(
                    "mirror topic " + Text.quote(topic) + " unless its rights list that topic without a wildcard",
                    "read");
        }
        // Upstream, such a topic has other agents' messages too. And a mirror would make the agent refuse its senders.
        if (isSentToLocally(topic)) {
            client.checkAdmin("mirror topic " + Text.quote(topic) + ", to which local programs send");
        }
        if (keys.containsKey("subscription-name")) {
            client.checkAdmin("set a mirror's subscription-name, which could move another consumer's position");
        }
    }

    private boolean isSentToLocally(String topic) {
        return store.topic(topic) != null
                || settings.get().access().clients().values().stream()
                        .flatMap(other -> other.write().stream())
                        .anyMatch(pattern -> pattern.matches(topic));
    }

    /**
     * Checks that the client may send under a producer name that {@code owner} has used. It could otherwise raise the
     * producer's last sequence id, and the owner would skip messages.
     */
    public void checkProducerName(Client client, String owner) {
        if (!owner.equals(client.name()) && settings.get().access().clients().containsKey(owner)) {
            client.checkAdmin("use a producer name that another client has used for this topic");
        }
    }
}
