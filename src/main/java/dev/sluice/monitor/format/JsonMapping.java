package dev.sluice.monitor.format;

import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.StreamedJson;
import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Maps a record to a JSON object and back, without reflection.
 *
 * <p>One function, the {@link Definition}, serves both directions, so each JSON name is written once. It calls the
 * record's constructor, and gets each argument from {@link Fields} by the JSON name and the component's accessor:
 *
 * <pre>{@code
 * json -> new Point(json.number("x", Point::x), json.number("y", Point::y))
 * }</pre>
 *
 * <p>When reading, each call returns the named field. When writing, each call first adds that field from the accessor,
 * and the record that the definition constructs is discarded. Fields are written in the order of the calls.
 *
 * <p>The command line may talk to an agent of another version. So reading ignores unknown fields, and takes a missing
 * field as zero, empty or null.
 */
public final class JsonMapping<R> {
    public interface Definition<R> {
        R map(Fields<R> json);
    }

    /** A map with more entries is converted while it is written. As objects, its JSON would take ten times its text. */
    private static final int MAX_INLINE_ENTRIES = 256;

    /** About how much memory the records of one topic or lane take. */
    private static final long ENTRY_BYTES = 256;

    private final Definition<R> definition;

    public JsonMapping(Definition<R> definition) {
        this.definition = definition;
    }

    public Json toJson(R value) {
        return addTo(new Json(), value);
    }

    /** Adds the record's fields to an object that has other fields too, and returns that object. */
    public Json addTo(Json object, R value) {
        definition.map(new Fields<>(object, value));
        return object;
    }

    public R fromJson(Json object) {
        return definition.map(new Fields<>(object, null));
    }

    /** Returns an object with one field for each of the named records. */
    public Json mapToJson(Map<String, R> byName) {
        Json object = new Json();
        byName.forEach((name, value) -> object.put(name, toJson(value)));
        return object;
    }

    private Object mapToValue(Map<String, R> byName) {
        return byName.size() > MAX_INLINE_ENTRIES
                ? StreamedJson.object(byName, this::toJson, ENTRY_BYTES * byName.size())
                : mapToJson(byName);
    }

    public Map<String, R> mapFromJson(Json object) {
        Map<String, R> byName = new LinkedHashMap<>();
        object.names().forEach(name -> byName.put(name, fromJson(object.object(name))));
        return byName;
    }

    /**
     * The fields of one object that is being read or written. Without a value, a "nullable" field is written as null,
     * and an "optional" one is left out.
     */
    public static final class Fields<R> {
        private final Json json;
        /** The record that is being written, or null when reading. */
        private final @Nullable R source;

        private Fields(Json json, @Nullable R source) {
            this.json = json;
            this.source = source;
        }

        public long number(String name, Function<R, Long> accessor) {
            write(value -> json.put(name, accessor.apply(value)));
            return json.number(name);
        }

        @Nullable
        public Long nullableNumber(String name, Function<R, @Nullable Long> accessor) {
            write(value -> json.putNullable(name, accessor.apply(value)));
            return json.has(name) ? json.number(name) : null;
        }

        public double decimal(String name, Function<R, Double> accessor) {
            write(value -> json.put(name, accessor.apply(value)));
            return json.decimal(name);
        }

        public boolean flag(String name, Function<R, Boolean> accessor) {
            write(value -> json.put(name, accessor.apply(value)));
            return json.flag(name);
        }

        @Nullable
        public Boolean optionalFlag(String name, Function<R, @Nullable Boolean> accessor) {
            write(value -> json.put(name, accessor.apply(value)));
            return json.has(name) ? json.flag(name) : null;
        }

        /** Maps a flag that is left out unless it is true. */
        public boolean marker(String name, Predicate<R> accessor) {
            write(value -> json.put(name, accessor.test(value) ? true : null));
            return json.flag(name);
        }

        public String text(String name, Function<R, String> accessor) {
            write(value -> json.put(name, accessor.apply(value)));
            return json.text(name);
        }

        @Nullable
        public String nullableText(String name, Function<R, @Nullable String> accessor) {
            write(value -> json.putNullable(name, accessor.apply(value)));
            return json.has(name) ? json.text(name) : null;
        }

        @Nullable
        public String optionalText(String name, Function<R, @Nullable String> accessor) {
            write(value -> json.put(name, accessor.apply(value)));
            return json.has(name) ? json.text(name) : null;
        }

        public List<String> texts(String name, Function<R, List<String>> accessor) {
            write(value -> json.put(name, accessor.apply(value)));
            return json.list(name).stream().map(String::valueOf).toList();
        }

        public Map<String, String> textMap(String name, Function<R, Map<String, String>> accessor) {
            return plainMap(name, accessor, Json::text);
        }

        public Map<String, Long> numberMap(String name, Function<R, Map<String, Long>> accessor) {
            return plainMap(name, accessor, Json::number);
        }

        private <V> Map<String, V> plainMap(
                String name, Function<R, Map<String, V>> accessor, BiFunction<Json, String, V> read) {
            write(value -> {
                Json object = new Json();
                accessor.apply(value).forEach(object::put);
                json.put(name, object);
            });
            Json object = json.object(name);
            Map<String, V> values = new LinkedHashMap<>();
            object.names().forEach(key -> values.put(key, read.apply(object, key)));
            return values;
        }

        /** Maps an enum by its {@code toString()}. An unknown text has no fitting constant, so reading it fails. */
        public <E extends Enum<E>> E constant(String name, Function<R, E> accessor, E[] constants) {
            String text = text(name, value -> accessor.apply(value).toString());
            return Arrays.stream(constants)
                    .filter(constant -> constant.toString().equals(text))
                    .findFirst()
                    .orElseThrow(() -> new UncheckedIOException(new IOException("the agent reports the " + name + " "
                            + Text.quote(text) + ", which this version of sluice does not know")));
        }

        /** Maps a component whose fields stand in this same object. */
        public <V> V inline(Function<R, V> accessor, Definition<V> component) {
            return component.map(new Fields<V>(json, source == null ? null : accessor.apply(source)));
        }

        public <V> V object(String name, Function<R, V> accessor, Definition<V> component) {
            JsonMapping<V> mapping = new JsonMapping<>(component);
            return nested(name, accessor, mapping::toJson, () -> mapping.fromJson(json.object(name)));
        }

        public <V> @Nullable V optionalObject(String name, Function<R, @Nullable V> accessor, Definition<V> component) {
            boolean present = source == null ? json.has(name) : accessor.apply(source) != null;
            return present ? object(name, value -> Objects.requireNonNull(accessor.apply(value)), component) : null;
        }

        public <V> Map<String, V> map(String name, Function<R, Map<String, V>> accessor, Definition<V> element) {
            JsonMapping<V> mapping = new JsonMapping<>(element);
            return nested(name, accessor, mapping::mapToValue, () -> mapping.mapFromJson(json.object(name)));
        }

        public <V> List<V> list(String name, Function<R, List<V>> accessor, Definition<V> element) {
            JsonMapping<V> mapping = new JsonMapping<>(element);
            return nested(
                    name,
                    accessor,
                    items -> items.stream().map(mapping::toJson).toList(),
                    () -> json.list(name).stream()
                            .map(Json.class::cast)
                            .map(mapping::fromJson)
                            .toList());
        }

        private <V> V nested(String name, Function<R, V> accessor, Function<V, Object> encoder, Supplier<V> decoder) {
            if (source == null) {
                return decoder.get();
            }
            V value = accessor.apply(source);
            json.put(name, encoder.apply(value));
            return value;
        }

        private void write(Consumer<R> step) {
            if (source != null) {
                step.accept(source);
            }
        }
    }
}
