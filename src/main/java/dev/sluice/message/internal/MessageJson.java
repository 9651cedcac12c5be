package dev.sluice.message.internal;

import dev.sluice.message.Header;
import dev.sluice.message.KeyValue;
import dev.sluice.message.Message;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.text.Text;
import java.util.Locale;

/**
 * Converts a message to JSON: the fields that {@link JsonMessageReader} reads, and those that only a stored message
 * has.
 */
public final class MessageJson {
    private MessageJson() {}

    public static Json of(StoredMessage message) {
        return addFields(
                        message,
                        new Json().put("position", message.getPosition()).put("id", message.getId()))
                .put("publishTime", message.getPublishTime());
    }

    public static Json addFields(Message message, Json object) {
        object.putBytes("key", message.key);
        KeyValue pair = message.getKeyValue();
        byte[] value = pair == null ? message.getData() : pair.getValue();
        if (value == null) {
            object.put("value", Json.NULL);
        }
        object.putBytes("value", value);
        if (pair != null && message.keyValue != null) {
            object.put("keyValue", message.keyValue.name().toLowerCase(Locale.ROOT));
            object.putBytes("keyValueKey", pair.getKey());
        }
        object.putBytes("orderingKey", message.orderingKey);
        if (!message.headers.isEmpty()) {
            Json properties = new Json();
            for (Header header : message.headers) {
                properties.putNullable(header.name(), header.text());
            }
            object.put("properties", properties);
            if (properties.names().size() < message.headers.size()
                    || !message.headers.stream().allMatch(MessageJson::isText)) {
                object.put(
                        "headers",
                        message.headers.stream()
                                .map(header ->
                                        new Json().put("name", header.name()).putBytes("value", header.value))
                                .toList());
            }
        }
        putIfSet(object, "eventTime", message.getEventTime());
        putIfSet(object, "deliverAt", message.deliverAt);
        object.put("deliverAfter", message.deliverAfter == Message.UNSET ? null : message.deliverAfter + "ms");
        object.put("producer", message.producer);
        putIfSet(object, "sequenceId", message.sequenceId);
        object.put("clusters", message.clusters.isEmpty() ? null : message.clusters);
        object.put("encrypted", message.encrypted ? true : null);
        return object.put("disableReplication", message.replicationDisabled ? true : null);
    }

    private static boolean isText(Header header) {
        return header.value == null || Text.decode(header.value) != null;
    }

    private static void putIfSet(Json object, String name, long number) {
        object.put(name, number == Message.UNSET ? null : number);
    }
}
