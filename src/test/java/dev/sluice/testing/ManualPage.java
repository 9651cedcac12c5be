package dev.sluice.testing;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One page of the manual. */
public record ManualPage(Path file) {
    public static Stream<ManualPage> pages() {
        return Stream.concat(
                        Stream.of(Path.of("README.md")),
                        Stream.of(Path.of("docs").toFile().list()).sorted().map(name -> Path.of("docs", name)))
                .filter(file -> file.toString().endsWith(".md"))
                .map(ManualPage::new);
    }

    public String text() {
        return Harness.unchecked(() -> Files.readString(file));
    }

    /** The fenced blocks in a language. */
    public List<String> blocks(String language) {
        return findAll("(?ms)^```" + language + "\n(.*?)^```");
    }

    /** The first group of each match. */
    public List<String> findAll(String pattern) {
        return Pattern.compile(pattern)
                .matcher(text())
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    @Override
    public String toString() {
        return file.getFileName().toString();
    }
}
