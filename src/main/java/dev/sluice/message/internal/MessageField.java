package dev.sluice.message.internal;

import com.fasterxml.jackson.core.io.SerializedString;

/** The fields of a message in JSON, with their names encoded once. */
enum MessageField {
    POSITION("position"),
    ID("id"),
    KEY("key"),
    VALUE("value"),
    KEY_VALUE("keyValue"),
    KEY_VALUE_KEY("keyValueKey"),
    ORDERING_KEY("orderingKey"),
    PROPERTIES("properties"),
    HEADERS("headers"),
    EVENT_TIME("eventTime"),
    DELIVER_AT("deliverAt"),
    DELIVER_AFTER("deliverAfter"),
    PRODUCER("producer"),
    SEQUENCE_ID("sequenceId"),
    CLUSTERS("clusters"),
    ENCRYPTED("encrypted"),
    DISABLE_REPLICATION("disableReplication"),
    PUBLISH_TIME("publishTime"),
    LOCAL_ID("localId"),
    PENDING("pending");

    @SuppressWarnings("ImmutableEnumChecker") // It only caches its encodings.
    final SerializedString encoded;

    MessageField(String name) {
        encoded = new SerializedString(name);
    }

    String jsonName() {
        return encoded.getValue();
    }
}
