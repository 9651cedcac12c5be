package dev.sluice.store.rocks;

import com.github.luben.zstd.util.Native;
import com.github.luben.zstd.util.ZstdVersion;
import dev.sluice.store.disk.DiskFiles;
import dev.sluice.store.disk.StoreDirectory;
import dev.sluice.store.disk.StoreException;
import io.quarkus.runtime.ImageMode;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.rocksdb.RocksDB;

/**
 * Loads the native libraries of RocksDB, zstd and snappy from copies in the store's directory. By default they unpack
 * to the temporary directory at each start. That wears flash, fails if the directory is mounted noexec, and leaves a
 * file behind after each crash.
 */
public final class NativeLibraries {
    private static final String ARCH = System.getProperty("os.arch");

    // The second name is the one that RocksDB.loadLibrary(paths) looks for.
    private static final Library ROCKSDB = Library.of(rocksDbName("rocksdb"), rocksDbName("rocksdbjni"));
    private static final Library SNAPPY = Library.of(
            "org/xerial/snappy/native/Linux/" + ARCH.replace("amd64", "x86_64") + "/libsnappyjava.so",
            "libsnappyjava.so");
    private static final Library ZSTD =
            Library.of("linux/" + ARCH + "/libzstd-jni-" + ZstdVersion.VERSION + ".so", "libzstd-jni.so");

    private static boolean loaded;

    private NativeLibraries() {}

    /** Loads the libraries from the store's directory, for the agent. */
    public static void loadForAgent(StoreDirectory store) {
        try {
            load(store.libraries());
        } catch (IOException | UnsatisfiedLinkError e) {
            throw StoreException.cannotOpen(store.path(), e);
        }
    }

    /**
     * Loads the libraries for a command, and changes nothing in the store. The store's copies are used only if they are
     * intact, not on a noexec mount, and the user's own, because root must not run code that the agent's user could
     * have changed. Otherwise the libraries are unpacked to a temporary directory.
     */
    public static synchronized void loadForCommand(StoreDirectory store) {
        try {
            if (loaded || hasUsableCopies(store)) {
                load(store.libraries());
            } else {
                loadFromTemporaryDirectory();
            }
        } catch (IOException | UnsatisfiedLinkError e) {
            throw StoreException.cannotOpen(store.path(), e);
        }
    }

    private static boolean hasUsableCopies(StoreDirectory store) throws IOException {
        Path folder = store.libraries();
        return Files.getOwner(store.path()).getName().equals(System.getProperty("user.name"))
                && Stream.of(ROCKSDB, SNAPPY, ZSTD).allMatch(library -> library.isAt(folder.resolve(library.fileName)))
                && canRun(folder);
    }

    private static boolean canRun(Path folder) {
        try {
            System.load(folder.toAbsolutePath().resolve(ROCKSDB.fileName).toString());
            return true;
        } catch (UnsatisfiedLinkError noexec) {
            return false;
        }
    }

    private static void loadFromTemporaryDirectory() {
        Path parent = Path.of(System.getenv().getOrDefault("TMPDIR", System.getProperty("java.io.tmpdir")));
        try {
            Path temporary = Files.createTempDirectory(parent, "sluice-");
            try {
                load(temporary);
            } finally {
                DiskFiles.delete(temporary);
            }
        } catch (IOException | UnsatisfiedLinkError e) {
            throw new StoreException(
                    "cannot load the native libraries from " + parent + " (" + e
                            + "); set TMPDIR to a folder that is writable and not mounted noexec",
                    e);
        }
    }

    public static synchronized void load(Path folder) throws IOException {
        if (loaded) {
            return;
        }
        Path directory = Files.createDirectories(folder.toAbsolutePath());
        ROCKSDB.unpack(directory);
        RocksDB.loadLibrary(List.of(directory.toString()));
        SNAPPY.unpack(directory);
        System.setProperty("org.xerial.snappy.lib.path", directory.toString());
        System.setProperty("ZstdNativePath", ZSTD.unpack(directory).toString());
        Native.load();
        loaded = true;
    }

    private static String rocksDbName(String stem) {
        return "lib" + stem + (ARCH.equals("amd64") ? "jni-linux64" : "jni-linux-" + ARCH) + ".so";
    }

    /** One library. In the native binary it is compressed at build time, to a third of its size. */
    private record Library(String fileName, long checksum, Source content) {
        private interface Source {
            InputStream open() throws IOException;
        }

        static Library of(String resource, String fileName) {
            Source inJar =
                    () -> Objects.requireNonNull(NativeLibraries.class.getResourceAsStream("/" + resource), resource);
            try {
                return new Library(
                        fileName,
                        checksum(inJar.open()),
                        ImageMode.current().isNativeImage() ? compressed(inJar) : inJar);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        private static Source compressed(Source plain) throws IOException {
            ByteArrayOutputStream buffer = new ByteArrayOutputStream();
            try (InputStream in = plain.open();
                    OutputStream out = new GZIPOutputStream(buffer)) {
                in.transferTo(out);
            }
            byte[] bytes = buffer.toByteArray();
            return () -> new GZIPInputStream(new ByteArrayInputStream(bytes), 1 << 16);
        }

        /**
         * Writes the library unless an intact copy exists. The copy may be from another version, or truncated by a
         * power cut.
         */
        Path unpack(Path directory) throws IOException {
            Path target = directory.resolve(fileName);
            if (!isAt(target)) {
                // Delete first, because a full disk may have no room for both copies.
                Files.deleteIfExists(target);
                Path fresh = directory.resolve(fileName + ".new");
                try (InputStream in = content.open()) {
                    Files.copy(in, fresh, StandardCopyOption.REPLACE_EXISTING);
                }
                Files.move(fresh, target, StandardCopyOption.ATOMIC_MOVE);
            }
            return target;
        }

        private boolean isAt(Path file) {
            try {
                return checksum(Files.newInputStream(file)) == checksum;
            } catch (IOException missingOrUnreadable) {
                return false;
            }
        }

        private static long checksum(InputStream source) throws IOException {
            try (CheckedInputStream in = new CheckedInputStream(source, new CRC32())) {
                in.transferTo(OutputStream.nullOutputStream());
                return in.getChecksum().getValue();
            }
        }
    }
}
