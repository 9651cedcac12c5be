package dev.sluice.reload;

import dev.sluice.config.ConfigException;
import dev.sluice.config.ConfigFile;
import dev.sluice.config.ConfigKeys;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * A configuration, and the versions of the files that its keys name. The versions are taken before those files are
 * read, so a file that changes in between is read again.
 */
public record ConfigSnapshot(ConfigFile config, Map<String, FileVersion> files) {
    /** A file that has not changed for this long is taken to be complete. */
    private static final long SETTLE_MILLIS = 200;

    private static final int MAX_ATTEMPTS = 25;

    public static ConfigSnapshot of(ConfigFile config) {
        return new ConfigSnapshot(config, FileVersion.of(ConfigKeys.namedFiles(config)));
    }

    /** Returns the same configuration with the versions that its files have now. */
    ConfigSnapshot withCurrentFiles() {
        Map<String, FileVersion> current = new TreeMap<>(files);
        current.replaceAll((key, version) -> FileVersion.of(version.file()));
        return new ConfigSnapshot(config, current);
    }

    /** Returns the keys that name the same file as in the earlier snapshot, in another version. */
    List<String> renewedSince(ConfigSnapshot earlier) {
        return files.keySet().stream()
                .filter(key -> {
                    FileVersion before = earlier.files.get(key);
                    FileVersion now = files.get(key);
                    return before != null && now != null && before.file().equals(now.file()) && !before.equals(now);
                })
                .toList();
    }

    /**
     * Reads the configuration again, once nobody is writing to it or to the files that it names.
     *
     * @throws ConfigException if it cannot be read again, or is not well-formed
     */
    ConfigSnapshot readEdited() throws InterruptedException {
        // An agent that has started without a file looks for one as a start does. Otherwise it never takes another.
        Path path = config.path().or(ConfigFile::defaultPath).orElse(null);
        if (path == null) {
            return withCurrentFiles();
        }
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            FileVersion version = FileVersion.of(path);
            if (version.isStream()) {
                throw new ConfigException(
                        path.toString(), "is a pipe or a device, which cannot be read again; restart the agent");
            }
            ConfigSnapshot before = withCurrentFiles();
            Thread.sleep(SETTLE_MILLIS);
            if (version.equals(FileVersion.of(path)) && before.equals(withCurrentFiles())) {
                ConfigFile edited = ConfigFile.find(path);
                if (version.isEmpty() && !config.keys().isEmpty()) {
                    throw new ConfigException(
                            path.toString(),
                            "is empty, as after a failed copy; if that is meant, put a comment into it");
                }
                if (version.equals(FileVersion.of(path))) {
                    return of(edited);
                }
            }
        }
        throw new ConfigException(path.toString(), "or a file that it names is still being written");
    }

    /** A cluster's files are left out, because only its connections read them. */
    void refuseStreams() {
        files.forEach((key, version) -> {
            if (version.isStream() && !key.startsWith("sluice.cluster.")) {
                throw new ConfigException(
                        key, version.file() + " is a pipe or a device, which cannot be read again; restart the agent");
            }
        });
    }
}
