package dev.sluice.reload;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * Tells whether a file has changed, without reading it. The time of the last status change also covers permissions, and
 * a copy that keeps the modification time.
 *
 * @param attributes empty if the file is missing or out of reach
 */
public record FileVersion(Path file, Map<String, Object> attributes) {
    /** Follows symbolic links, by which certbot and Kubernetes switch to a renewed file. */
    static FileVersion of(Path file) {
        try {
            return new FileVersion(file, Files.readAttributes(file, "unix:ino,ctime,size,isOther"));
        } catch (IOException missing) {
            return new FileVersion(file, Map.of());
        }
    }

    static Map<String, FileVersion> of(Map<String, Path> filesByKey) {
        Map<String, FileVersion> versions = new TreeMap<>();
        filesByKey.forEach((key, file) -> versions.put(key, of(file)));
        return versions;
    }

    boolean isEmpty() {
        return Objects.equals(attributes.get("size"), 0L);
    }

    /** Returns whether this is a pipe or a device, which gives its content once, and may then block for ever. */
    boolean isStream() {
        return Objects.equals(attributes.get("isOther"), true);
    }
}
