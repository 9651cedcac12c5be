package dev.sluice.config;

import java.io.IOException;
import java.io.StringReader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The keys of one properties file, with overrides from the environment, and with references expanded. */
public final class ConfigFile {
    private static final Pattern REFERENCE = Pattern.compile("\\$\\{([^}:]+)(?::([^}]*))?}");
    private static final int MAX_REFERENCE_DEPTH = 8;

    private final @Nullable Path path;
    private final Map<String, String> entries = new TreeMap<>();
    private final Map<String, String> environment;
    private final Map<String, String> overrides = new HashMap<>();
    private boolean literal;

    public ConfigFile(@Nullable Path path, String text, Map<String, String> environment) {
        this.path = path;
        this.environment = environment;
        environment.forEach((name, value) -> overrides.put(variableName(name), value));
        parse(text.startsWith("\uFEFF") ? text.substring(1) : text);
    }

    /** Wraps keys that came from a program. References in their values are not expanded. */
    static ConfigFile literal(String prefix, Map<String, String> keys) {
        ConfigFile file = new ConfigFile(null, "", Map.of());
        keys.forEach((key, value) -> file.add(prefix + key, value));
        file.literal = true;
        return file;
    }

    /**
     * Reads the given file, or else the first that exists in the default locations. Without a file, only the
     * environment counts.
     */
    public static ConfigFile find(@Nullable Path given) {
        Path path = given != null
                ? given
                : Stream.of("", "config", "/etc/sluice")
                        .map(folder -> Path.of(folder, "application.properties"))
                        .filter(Files::exists)
                        .findFirst()
                        .orElse(null);
        try {
            return new ConfigFile(path, path == null ? "" : Files.readString(path), System.getenv());
        } catch (NoSuchFileException e) {
            throw new ConfigException(String.valueOf(path), "no such file");
        } catch (CharacterCodingException e) {
            throw new ConfigException(String.valueOf(path), "the file is not UTF-8; save it as UTF-8");
        } catch (IOException e) {
            throw new ConfigException(String.valueOf(path), "cannot be read: " + e);
        }
    }

    private void parse(String text) {
        Properties collector = new Properties() {
            private static final long serialVersionUID = 1;

            @Override
            public synchronized @Nullable Object put(Object key, Object value) {
                add(key.toString(), value.toString());
                return null;
            }
        };
        try {
            collector.load(new StringReader(text));
        } catch (IOException | IllegalArgumentException e) {
            throw new ConfigException(String.valueOf(path), e.getMessage() + " Write a backslash as \\\\.");
        }
    }

    private void add(String written, String value) {
        String key = written.startsWith("quarkus.") ? written : written.replace("\"", "");
        String earlier = entries.put(key, value.strip());
        if (earlier != null && !earlier.equals(value.strip())) {
            throw new ConfigException(key, "is set twice, to different values");
        }
    }

    public Optional<Path> path() {
        return Optional.ofNullable(path);
    }

    /** The keys in the file. */
    public Set<String> keys() {
        return entries.keySet();
    }

    /** The names of the environment's variables, normalised by {@link #variableName}. */
    Set<String> variables() {
        return overrides.keySet();
    }

    public Optional<String> get(String key) {
        return raw(key).map(value -> literal ? value : expand(key, value, 0));
    }

    private Optional<String> raw(String key) {
        return Optional.ofNullable(overrides.getOrDefault(variableName(key), entries.get(key)))
                .map(String::strip);
    }

    private String expand(String key, String value, int depth) {
        if (depth > MAX_REFERENCE_DEPTH) {
            throw new ConfigException(key, "its references go round in a circle");
        }
        return REFERENCE.matcher(value).replaceAll(reference -> {
            String name = reference.group(1);
            return Matcher.quoteReplacement(Optional.ofNullable(environment.get(name))
                    .or(() -> raw(name).map(other -> expand(key, other, depth + 1)))
                    .or(() -> Optional.ofNullable(reference.group(2)))
                    .orElseThrow(() -> new ConfigException(key, "refers to ${" + name + "}, which is not set")));
        });
    }

    /** The name of the environment variable that overrides a key. */
    static String variableName(String key) {
        StringBuilder name = new StringBuilder();
        for (char c : key.toUpperCase(Locale.ROOT).toCharArray()) {
            if (Character.isLetterOrDigit(c)) {
                name.append(c);
            } else if (name.isEmpty() || name.charAt(name.length() - 1) != '_') {
                name.append('_');
            }
        }
        return name.length() > 1 && name.charAt(name.length() - 1) == '_'
                ? name.substring(0, name.length() - 1)
                : name.toString();
    }
}
