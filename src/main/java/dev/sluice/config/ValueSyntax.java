package dev.sluice.config;

import java.util.Properties;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * How much of the file's syntax a value may use. A secret may contain any characters, so where the syntax could change
 * one without the user meaning it, the value is refused. The errors never quote a secret.
 */
enum ValueSyntax {
    PLAIN,
    /** A token or a user name, which cannot begin or end with white space. */
    TOKEN,
    /** A password, in which even white space counts. */
    PASSWORD,
    /** Kafka's {@code sasl.jaas.config}, which holds secrets inside a syntax of its own. */
    JAAS;

    private static final Pattern ESCAPE = Pattern.compile("(?s)\\\\(.?)");

    /** What {@link Properties#store} writes after a backslash, and the quotes that people escape. */
    private static final String ESCAPED = ":=#! \"'tnrfu";

    private static final Set<String> KAFKA_CONFIG_PROVIDERS = Set.of("env", "file", "directory");
    private static final String USE_A_FILE = "to use it as it is, keep the secret in a file";

    /** {@code variable} is the key in the form of its environment variable. */
    static ValueSyntax of(String variable) {
        if (variable.endsWith("_PASSWORD") || variable.endsWith("_SECRET")) {
            return PASSWORD;
        }
        if (variable.endsWith("_TOKEN") || variable.endsWith("_USERNAME")) {
            return TOKEN;
        }
        return variable.endsWith("_JAAS_CONFIG") ? JAAS : PLAIN;
    }

    /** Returns the value of an entry that {@code key} uses, itself or through a reference. */
    String fromFile(String key, Property property) {
        String where = "on line " + property.line() + ", ";
        for (Matcher escape = ESCAPE.matcher(property.text()); escape.find(); ) {
            if (!isMeantAsEscape(property.text(), escape)) {
                throw new ConfigException(
                        key, where + "a backslash starts an escape, and would be lost; write each backslash as \\\\");
            }
        }
        String value = property.value().strip();
        if (this == PASSWORD && !value.equals(property.value())) {
            throw new ConfigException(
                    key, where + "the value ends in white space; remove that or, " + USE_A_FILE + " or a variable");
        }
        return value;
    }

    private boolean isMeantAsEscape(String text, Matcher escape) {
        String escaped = escape.group(1);
        if (escaped.equals("\\")) {
            return true;
        }
        if (this == PLAIN || this == JAAS) {
            return escaped.equals("\n") || ESCAPED.contains(escaped);
        }
        // A list of tokens may continue on the next line.
        return this == TOKEN
                && escaped.equals("\n")
                && escape.start() > 0
                && ", ".indexOf(text.charAt(escape.start() - 1)) >= 0;
    }

    /** A variable that was filled from a file often keeps that file's last line break. */
    String fromVariable(String value) {
        return this == PASSWORD ? value.replaceFirst("\\r?\\n\\z", "") : value.strip();
    }

    /** Returns the default of a reference whose name is not set. */
    String whenUnset(String key, String name, @Nullable String fallback, boolean isWholeValue) {
        if (this != PLAIN && fallback != null && KAFKA_CONFIG_PROVIDERS.contains(name)) {
            throw new ConfigException(
                    key, "${" + name + ":...} is Kafka's syntax; write ${VARIABLE}, or keep the secret in a file");
        }
        if ((this == PASSWORD || (this == TOKEN && fallback == null)) && !isWholeValue) {
            throw new ConfigException(
                    key, "contains ${...}, which refers to a variable that is not set; " + USE_A_FILE);
        }
        if (fallback == null) {
            throw new ConfigException(key, "refers to ${" + name + "}, which is not set");
        }
        return fallback;
    }

    /** Checks the value after its references have been expanded. */
    String checkExpanded(String key, String value) {
        if (this != PLAIN && value.indexOf('\uFFFD') >= 0) {
            throw new ConfigException(
                    key, "has bytes that are not text in this locale; set LANG=C.UTF-8 or, " + USE_A_FILE);
        }
        if (this == JAAS && value.replace("\\\\", "").matches("(?s).*\\\\[^\"'].*")) {
            throw new ConfigException(
                    key,
                    "JAAS takes a backslash for an escape too, and would lose it; write each backslash as \\\\\\\\"
                            + " (in a variable as \\\\), or use the cluster's username and password-file");
        }
        return value;
    }
}
