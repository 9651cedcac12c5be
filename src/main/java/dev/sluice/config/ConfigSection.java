package dev.sluice.config;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Names;
import dev.sluice.message.internal.TextValues;
import dev.sluice.message.internal.Times;
import dev.sluice.message.internal.text.Text;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads typed values from the keys under one prefix. */
record ConfigSection(ConfigFile file, String prefix) {
    private static final Pattern SIZE = Pattern.compile("(?i)(\\d{1,15}(?:\\.\\d{1,3})?) ?(?:([KMGT])i?)?B?(?:/s)?");

    Optional<String> text(String name) {
        Optional<String> value = file.get(prefix + name);
        if (value.isPresent() && value.get().isEmpty()) {
            throw error(name, "is blank; give a value or remove the key");
        }
        return value;
    }

    /** As {@link #text}, but refuses quotes and trailing comments, which would silently become part of the value. */
    Optional<String> plainText(String name) {
        return text(name).map(value -> {
            if (value.matches("(?s)([\"']).*\\1|[“„‘].*[”“’]|.*\\s(#|;|//).*")) {
                throw error(name, "quotes and comments after a value would be part of it; remove them");
            }
            return value;
        });
    }

    String required(String name) {
        return plainText(name).orElseThrow(() -> error(name, "is missing"));
    }

    /**
     * Returns a key or variable under the prefix, as the user wrote it. A typo in its name may have declared the
     * section.
     */
    String anyGivenKey() {
        String variablePrefix = ConfigFile.variableName(prefix) + "_";
        return Stream.concat(
                        file.keys().stream().filter(key -> key.startsWith(prefix)),
                        file.variables().stream()
                                .filter(variable -> variable.startsWith(variablePrefix))
                                .flatMap(variable -> file.variableOf(variable).stream()))
                .findFirst()
                .orElse(prefix);
    }

    Optional<Path> path(String name) {
        return plainText(name).map(text -> checked(name, () -> Path.of(text)));
    }

    /** Returns one of the choices. The first is the default. */
    String choice(String name, String... choices) {
        String value = plainText(name).orElse(choices[0]).toLowerCase(Locale.ROOT);
        if (!List.of(choices).contains(value)) {
            throw error(name, Text.quote(value) + " is not one of " + String.join(", ", choices));
        }
        return value;
    }

    List<String> names(String name) {
        List<String> names = plainText(name).map(TextValues::parseList).orElse(List.of());
        return names.stream().map(item -> checkName(name, item)).distinct().toList();
    }

    long number(String name, long fallback, long min, long max) {
        long value = plainText(name)
                .map(text -> checked(name, () -> TextValues.parseLong("", text)))
                .orElse(fallback);
        if (value < min || value > max) {
            throw error(name, "must be from " + min + " to " + max);
        }
        return value;
    }

    long millis(String name, long fallback, long min) {
        long value = plainText(name)
                .map(text -> checked(name, () -> Times.parseDuration("", text.equals("0") ? "0s" : text)))
                .orElse(fallback);
        if (value != fallback && value < min) {
            throw error(name, "must be at least " + min + "ms");
        }
        return Math.min(value, Long.MAX_VALUE / 4);
    }

    long bytes(String name, long fallback, long min, long max) {
        long value = plainText(name).map(text -> parseBytes(name, text)).orElse(fallback);
        if (value != fallback && (value < min || value > max)) {
            throw error(name, "must be at " + (value < min ? "least " + min : "most " + max) + " bytes");
        }
        return value;
    }

    private long parseBytes(String name, String text) {
        Matcher size = SIZE.matcher(text);
        if (!size.matches()) {
            throw error(name, Text.quote(text) + " is not a size: write bytes, or as in 64K, 500M or 2G");
        }
        int power = size.group(2) == null ? 0 : "KMGT".indexOf(size.group(2).toUpperCase(Locale.ROOT)) + 1;
        return Math.round(Double.parseDouble(size.group(1)) * (1L << (10 * power)));
    }

    /** Returns the keys that start with {@code name}, with that prefix removed. */
    Map<String, String> withPrefix(String name) {
        Map<String, String> found = new TreeMap<>();
        String variable = ConfigFile.variableName(prefix + name) + "_";
        file.variables().stream()
                .filter(other -> other.startsWith(variable))
                .filter(other ->
                        file.keys().stream().map(ConfigFile::variableName).noneMatch(other::equals))
                .forEach(other -> found.put(
                        other.substring(variable.length())
                                .toLowerCase(Locale.ROOT)
                                .replace('_', '.'),
                        file.get(other).orElseThrow()));
        file.keys().stream()
                .filter(key -> key.startsWith(prefix + name))
                .forEach(key -> found.put(
                        key.substring((prefix + name).length()), file.get(key).orElseThrow()));
        return found;
    }

    /**
     * Returns {@code value} if it is a legal name for a topic, table or cluster. An error is reported for the key
     * {@code name}.
     */
    String checkName(String name, String value) {
        return checked(name, () -> Names.check("", value));
    }

    /** Runs a parser, and reports its error as an error of the key {@code name}. */
    <T> T checked(String name, Supplier<T> parse) {
        try {
            return parse.get();
        } catch (InvalidMessageException e) {
            throw error(name, e.reason());
        } catch (InvalidPathException e) {
            throw error(name, "is not a path: " + e.getReason());
        }
    }

    ConfigException error(String name, String problem) {
        String key = prefix + name;
        return new ConfigException(
                key,
                problem
                        + file.variableOf(key)
                                .map(variable -> " (set by " + variable + ")")
                                .orElse(""));
    }
}
