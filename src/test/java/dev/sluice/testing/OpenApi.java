package dev.sluice.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.yaml.snakeyaml.Yaml;

/** An OpenAPI description. Its validation is stricter than JSON Schema: a field that is not described is an error. */
@SuppressWarnings("unchecked") // YAML comes as plain maps and lists.
public final class OpenApi {
    public record Operation(
            String method, String path, List<Map<String, Object>> parameters, Map<String, Object> body) {
        @Override
        public String toString() {
            return method + " " + path;
        }
    }

    private final Map<String, Object> root;

    public OpenApi(String yaml) {
        root = new Yaml().load(yaml);
    }

    /** Returns the operations in the order in which they are written. */
    public List<Operation> operations() {
        List<Operation> all = new ArrayList<>();
        for (String path : object("paths").keySet()) {
            Map<String, Object> item = object("paths", path);
            item.keySet().stream().filter(key -> !key.equals("parameters")).forEach(method -> {
                Map<String, Object> body = descend(item, method);
                List<Map<String, Object>> parameters = Stream.of(item, body)
                        .flatMap(owner -> list(owner.get("parameters")).stream())
                        .map(this::resolve)
                        .toList();
                all.add(new Operation(method.toUpperCase(Locale.ROOT), path, parameters, body));
            });
        }
        return all;
    }

    public Map<String, Object> object(String... path) {
        return descend(root, path);
    }

    /** The object at the path, with references followed, or an empty one. */
    public Map<String, Object> descend(Map<String, Object> from, String... path) {
        Map<String, Object> found = from;
        for (String name : path) {
            found = resolve(found.getOrDefault(name, Map.of()));
        }
        return found;
    }

    public void assertConforms(String json, Map<String, Object> schema, String where) {
        assertConforms(new Yaml().<Object>load(json), schema, where);
    }

    private void assertConforms(Object value, Map<String, Object> schema, String where) {
        if (schema.containsKey("type")) {
            assertThat(list(schema.get("type"))).as("the type of %s", where).containsAnyElementsOf(typesOf(value));
        }
        if (schema.containsKey("enum")) {
            assertThat(value).as(where).isIn(list(schema.get("enum")));
        }
        if (value instanceof List<?> items) {
            items.forEach(item -> assertConforms(item, descend(schema, "items"), where + "[]"));
        } else if (value instanceof Map<?, ?> && schema.containsKey("type")) {
            Map<String, Object> fields = (Map<String, Object>) value;
            assertThat(List.<Object>copyOf(fields.keySet())).as(where).containsAll(list(schema.get("required")));
            Map<String, Object> named = (Map<String, Object>) schema.getOrDefault("properties", Map.of());
            fields.forEach((name, field) -> {
                Object own = named.getOrDefault(name, schema.get("additionalProperties"));
                assertThat(own).as("the description of %s.%s", where, name).isNotNull();
                assertConforms(field, resolve(own), where + "." + name);
            });
        }
    }

    /** Merges the target of a node's {@code $ref} with the node's own entries. */
    private Map<String, Object> resolve(Object node) {
        Map<String, Object> own = (Map<String, Object>) node;
        if (!(own.get("$ref") instanceof String reference)) {
            return own;
        }
        Map<String, Object> joined = new HashMap<>(object(reference.substring(2).split("/", -1)));
        assertThat(joined).as(reference).isNotEmpty();
        own.forEach((name, value) -> joined.merge(name, value, OpenApi::join));
        joined.remove("$ref");
        return joined;
    }

    private static Object join(Object inherited, Object own) {
        if (own instanceof Map<?, ?> more) {
            Map<Object, Object> both = new HashMap<>((Map<?, ?>) inherited);
            both.putAll(more);
            return both;
        }
        return own instanceof List<?> more
                ? Stream.concat(list(inherited).stream(), more.stream()).toList()
                : own;
    }

    private static List<Object> list(Object noneOneOrMany) {
        return noneOneOrMany instanceof List<?>
                ? (List<Object>) noneOneOrMany
                : Stream.ofNullable(noneOneOrMany).toList();
    }

    private static List<String> typesOf(Object value) {
        if (value instanceof Number) {
            return value instanceof Double ? List.of("number") : List.of("number", "integer");
        }
        Map<Class<?>, String> others =
                Map.of(String.class, "string", Boolean.class, "boolean", List.class, "array", Map.class, "object");
        return List.of(others.keySet().stream()
                .filter(type -> type.isInstance(value))
                .map(others::get)
                .findFirst()
                .orElse("null"));
    }
}
