package dev.sluice.store;

import com.github.luben.zstd.util.Native;
import com.github.luben.zstd.util.ZstdVersion;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import org.rocksdb.RocksDB;
import org.rocksdb.util.Environment;

/**
 * Has RocksDB, zstd and snappy load from copies kept beside the store. Left to themselves they would unpack to the temporary
 * folder at each start, which wears flash, fails where that folder is noexec, and leaves a file after each crash.
 */
public final class NativeLibraries {
    private static boolean loaded;

    private NativeLibraries() {}

    public static synchronized void load(Path folder) throws IOException {
        if (loaded) {
            return;
        }
        Path home = Files.createDirectories(folder.toAbsolutePath());
        // The second name is the odd one that RocksDB.loadLibrary(paths) looks for.
        unpack(
                Environment.getJniLibraryFileName("rocksdb"),
                home.resolve(Environment.getJniLibraryFileName("rocksdbjni")));
        RocksDB.loadLibrary(List.of(home.toString()));

        if (Environment.isUnix()) {
            String arch = System.getProperty("os.arch");
            unpack(
                    "org/xerial/snappy/native/Linux/" + arch.replace("amd64", "x86_64") + "/libsnappyjava.so",
                    home.resolve("libsnappyjava.so"));
            System.setProperty("org.xerial.snappy.lib.path", home.toString());
            Path zstd = home.resolve("libzstd-jni.so");
            unpack("linux/" + arch + "/libzstd-jni-" + ZstdVersion.VERSION + ".so", zstd);
            System.setProperty("ZstdNativePath", zstd.toString());
        }
        Native.load();
        loaded = true;
    }

    /** Checks the copy at each start, since it may be from another version, or cut short by a power cut. */
    private static void unpack(String resource, Path target) throws IOException {
        if (Files.exists(target) && checksum(Files.newInputStream(target)) == checksum(open(resource))) {
            return;
        }
        Path fresh = target.resolveSibling(target.getFileName() + ".new");
        try (InputStream in = open(resource)) {
            Files.copy(in, fresh, StandardCopyOption.REPLACE_EXISTING);
        }
        Files.move(fresh, target, StandardCopyOption.ATOMIC_MOVE);
    }

    private static InputStream open(String resource) throws IOException {
        InputStream in = RocksDB.class.getResourceAsStream("/" + resource);
        if (in == null) {
            throw new IOException("this build has no " + resource);
        }
        return in;
    }

    private static long checksum(InputStream source) throws IOException {
        try (CheckedInputStream in = new CheckedInputStream(source, new CRC32())) {
            in.transferTo(OutputStream.nullOutputStream());
            return in.getChecksum().getValue();
        }
    }
}
