package dev.sluice.cli.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.NamedFields;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code sluice send} that set the fields of a message. */
public final class FieldOptions {
    @Option(
            names = {"-k", "--key"},
            description = "The partition key, and the key of a table's row.")
    @Nullable
    String key;

    @Option(names = "--key-base64", paramLabel = "BASE64", description = "The same, in any bytes.")
    @Nullable
    String keyBase64;

    @Option(
            names = "--ordering-key",
            paramLabel = "KEY",
            description = "Routes when there is no key, and for Key_Shared.")
    @Nullable
    String orderingKey;

    @Option(names = "--ordering-key-base64", paramLabel = "BASE64", description = "The same, in any bytes.")
    @Nullable
    String orderingKeyBase64;

    @Option(
            names = {"-p", "--property"},
            paramLabel = "NAME:VALUE",
            description = "A property. May be repeated.")
    List<String> properties = new ArrayList<>();

    @Option(
            names = "--event-time",
            paramLabel = "TIME",
            description = "Epoch milliseconds or ISO 8601. By default now.")
    @Nullable
    String eventTime;

    @Option(names = "--deliver-at", paramLabel = "TIME", description = "Hold on the device until this time.")
    @Nullable
    String deliverAt;

    @Option(names = "--deliver-after", paramLabel = "DURATION", description = "Hold on the device for 10s, 2h, PT1H...")
    @Nullable
    String deliverAfter;

    @Option(
            names = "--producer",
            paramLabel = "NAME",
            description = "Number the messages under this name, from its mark on.")
    @Nullable
    public String producer;

    @Option(names = "--sequence-id", paramLabel = "ID", description = "The first message's id; the others count up.")
    @Nullable
    public String sequenceId;

    @Option(names = "--clusters", paramLabel = "A,B", description = "Send to exactly these clusters.")
    @Nullable
    String clusters;

    @Option(names = "--disable-replication", description = "Keep on this device, for tables and readers.")
    boolean disableReplication;

    @Option(
            names = "--key-value",
            paramLabel = "inline|separated",
            description = "Make key and value a Pulsar KeyValue.")
    @Nullable
    String keyValue;

    @Option(names = "--key-value-key", paramLabel = "KEY", description = "The KeyValue's key, if not the message's.")
    @Nullable
    String keyValueKey;

    public NamedFields toFields() {
        NamedFields fields = new NamedFields();
        set(fields, "key", key);
        set(fields, "keyBase64", keyBase64);
        set(fields, "orderingKey", orderingKey);
        set(fields, "orderingKeyBase64", orderingKeyBase64);
        properties.forEach(property -> set(fields, "property", property));
        set(fields, "eventTime", eventTime);
        set(fields, "deliverAt", deliverAt);
        set(fields, "deliverAfter", deliverAfter);
        set(fields, "producer", producer);
        set(fields, "sequenceId", sequenceId);
        set(fields, "clusters", clusters);
        set(fields, "disableReplication", disableReplication ? "true" : null);
        set(fields, "keyValue", keyValue);
        set(fields, "keyValueKey", keyValueKey);
        fields.check();
        return fields;
    }

    private static void set(NamedFields fields, String name, @Nullable String text) {
        if (text != null) {
            fields.set(name, text.getBytes(UTF_8));
        }
    }
}
