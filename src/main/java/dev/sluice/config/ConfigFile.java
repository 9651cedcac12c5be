package dev.sluice.config;

import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The keys of one properties file, with overrides from the environment, and with references expanded. */
public final class ConfigFile {
    private static final Pattern REFERENCE = Pattern.compile("\\$\\{([^}:]+)(?::([^}]*))?}");
    private static final int MAX_REFERENCE_DEPTH = 8;

    private final @Nullable Path path;
    private final Map<String, Property> entries = new TreeMap<>();
    private final Map<String, String> environment;

    /** The names of the environment's variables, by their normalised form. */
    private final Map<String, String> variables = new TreeMap<>();

    /** The keys that keep the value, or the lack of one, with which the agent has started. */
    private final Map<String, Optional<String>> pinned = new HashMap<>();

    private boolean literal;

    public ConfigFile(@Nullable Path path, String text, Map<String, String> environment) {
        this.path = path;
        this.environment = environment;
        environment.keySet().forEach(name -> variables.put(variableName(name), name));
        Property.parse(fileName(), text.startsWith("\uFEFF") ? text.substring(1) : text)
                .forEach(this::add);
    }

    /** Wraps keys that came from a program. References in their values are not expanded. */
    static ConfigFile literal(String prefix, Map<String, String> keys) {
        ConfigFile file = new ConfigFile(null, "", Map.of());
        keys.forEach((key, value) -> file.add(new Property(prefix + key, value, "", 0)));
        file.literal = true;
        return file;
    }

    /**
     * Reads the given file, or else the first that exists in the default locations. Without a file, only the
     * environment counts.
     */
    public static ConfigFile find(@Nullable Path given) {
        Path path = given != null ? given : defaultPath().orElse(null);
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

    public static Optional<Path> defaultPath() {
        return Stream.of("", "config", "/etc/sluice")
                .map(folder -> Path.of(folder, "application.properties"))
                .filter(Files::exists)
                .findFirst();
    }

    /** Returns a copy in which the given keys are as in the other file. */
    public ConfigFile withKeysOf(ConfigFile other, Collection<String> keys) {
        ConfigFile copy = new ConfigFile(path, "", environment);
        copy.entries.putAll(entries);
        for (String key : keys) {
            copy.entries.compute(key, (unused, edited) -> other.entries.get(key));
            copy.pinned.put(key, other.get(key));
        }
        return copy;
    }

    /** Returns a copy in which no variable overrides the key. */
    ConfigFile withoutVariableOf(String key) {
        ConfigFile copy = withKeysOf(this, List.of());
        copy.variables.remove(variableName(key));
        return copy;
    }

    private void add(Property property) {
        String key = property.key().startsWith("quarkus.")
                ? property.key()
                : property.key().replace("\"", "");
        Property earlier = entries.put(key, property);
        if (earlier != null && !earlier.value().strip().equals(property.value().strip())) {
            throw new ConfigException(
                    key, "is set twice, to different values, on lines " + earlier.line() + " and " + property.line());
        }
    }

    private String fileName() {
        return path == null ? "the file" : path.toString();
    }

    public Optional<Path> path() {
        return Optional.ofNullable(path);
    }

    /** The keys in the file. */
    public Set<String> keys() {
        return entries.keySet();
    }

    /** The entries of the file as they were written, by their keys. */
    Map<String, Property> entries() {
        return entries;
    }

    String location(Property property) {
        return Property.location(fileName(), property.line());
    }

    /** The names of the environment's variables, normalised by {@link #variableName}. */
    Set<String> variables() {
        return variables.keySet();
    }

    /**
     * Returns the name of the variable that sets the key, as it is spelled in the environment. A key with a pattern has
     * none: the variable of {@code sensor-*} would be that of {@code sensor}.
     */
    Optional<String> variableOf(String key) {
        return NamePattern.hasWildcard(key) ? Optional.empty() : Optional.ofNullable(variables.get(variableName(key)));
    }

    /** Returns what the file has for a key that a variable overrides. */
    public Optional<String> overriddenValue(String key) {
        return variableOf(key).map(variable -> entries.get(key)).map(Property::value);
    }

    /** Returns the names to which any value refers. */
    Set<String> referencedNames() {
        return Stream.concat(entries.values().stream().map(Property::value), environment.values().stream())
                .flatMap(value -> REFERENCE.matcher(value).results())
                .map(reference -> reference.group(1))
                .collect(Collectors.toSet());
    }

    public Optional<String> get(String key) {
        if (pinned.containsKey(key)) {
            return pinned.get(key);
        }
        ValueSyntax syntax = ValueSyntax.of(variableName(key));
        return resolve(key, syntax, key, 0).map(value -> syntax.checkExpanded(key, value));
    }

    /** Returns the expanded value of {@code name}, which is the key itself or a name that its value refers to. */
    private Optional<String> resolve(String key, ValueSyntax syntax, String name, int depth) {
        if (depth > MAX_REFERENCE_DEPTH) {
            throw new ConfigException(key, "its references go round in a circle");
        }
        return variableOf(name)
                .map(environment::get)
                .map(syntax::fromVariable)
                .or(() -> Optional.ofNullable(entries.get(name)).map(property -> syntax.fromFile(key, property)))
                .map(value -> literal ? value : expand(key, syntax, value, depth));
    }

    private String expand(String key, ValueSyntax syntax, String value, int depth) {
        return REFERENCE.matcher(value).replaceAll(reference -> {
            String name = reference.group(1);
            boolean isWholeValue = reference.group().equals(value);
            return Matcher.quoteReplacement(Optional.ofNullable(environment.get(name))
                    .or(() -> resolve(key, syntax, name, depth + 1))
                    .orElseGet(() -> syntax.whenUnset(key, name, reference.group(2), isWholeValue)));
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
