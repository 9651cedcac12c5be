package dev.sluice.config;

import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;

/**
 * One entry of a properties file.
 *
 * @param text the entry as it was written, with its escapes and continuation lines
 * @param line the line on which it starts, counted from 1
 */
record Property(String key, String value, String text, int line) {
    /** Hands the entries to {@link Properties} one at a time, because it keeps neither their lines nor their text. */
    static List<Property> parse(String fileName, String content) {
        List<Property> properties = new ArrayList<>();
        List<String> lines = content.lines().toList();
        int next = 0;
        while (next < lines.size()) {
            int first = next++;
            if (lines.get(first).matches("(?s)[ \t\f]*[#!].*")) {
                continue;
            }
            while (next < lines.size() && isContinued(lines.get(next - 1))) {
                next++;
            }
            String text = String.join("\n", lines.subList(first, next));
            Properties entry = new Properties();
            try {
                entry.load(new StringReader(text));
            } catch (IOException | IllegalArgumentException e) {
                throw new ConfigException(
                        location(fileName, first + 1),
                        "a backslash and a u start an escape; write a backslash as \\\\");
            }
            entry.forEach((key, value) -> properties.add(new Property((String) key, (String) value, text, first + 1)));
        }
        return properties;
    }

    static String location(String fileName, int line) {
        return "line " + line + " of " + fileName;
    }

    private static boolean isContinued(String line) {
        return line.replace("\\\\", "").endsWith("\\");
    }

    /** The value may be a secret. */
    @Override
    public String toString() {
        return key;
    }
}
