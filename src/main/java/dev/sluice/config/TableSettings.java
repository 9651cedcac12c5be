package dev.sluice.config;

import dev.sluice.message.Names;

/** One table. {@code docs/configuration.md} explains each key. */
public record TableSettings(String name, String topic) {
    static final String KEYS = "topic";

    static TableSettings read(ConfigFile file, String name, java.util.Map<String, ClusterSettings> clusters) {
        Section section = new Section(file, "sluice.table." + name + ".");
        section.checked("topic", () -> Names.check("", name));
        return new TableSettings(name, section.checked("topic", () -> Names.check("", section.required("topic"))));
    }
}
