package dev.sluice.config;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Reads the small files that settings name. */
final class SettingFiles {
    private SettingFiles() {}

    /** Stops at the limit, because a wrong path may lead to a disk image or a device. */
    static byte[] read(Path file, int maxBytes) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(maxBytes + 1);
            if (bytes.length > maxBytes) {
                throw new IOException("it has more than " + maxBytes + " bytes");
            }
            return bytes;
        }
    }

    /** The cause of the returned error tells a file that is out of reach from one whose content is wrong. */
    static ConfigException unreadable(String setting, String file, IOException cause) {
        ConfigException error = new ConfigException(
                setting,
                cause instanceof NoSuchFileException
                        ? "there is no file " + file
                        : cause instanceof AccessDeniedException
                                ? "this user may not read " + file
                                : file + " cannot be read: " + cause.getMessage());
        error.initCause(cause);
        return error;
    }
}
