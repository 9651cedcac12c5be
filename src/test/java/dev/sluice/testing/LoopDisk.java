package dev.sluice.testing;

import static dev.sluice.testing.Harness.run;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A small ext4 disk of a test's own. It commits its journal only when asked to, so that only syncs are durable. */
public final class LoopDisk implements AutoCloseable {
    private final Path home = Harness.folder("disk");
    private final Path image = home.resolve("image");
    public final Path root = home.resolve("mounted");

    public LoopDisk(int megabytes) throws IOException {
        Files.createDirectory(root);
        run("truncate", "-s", megabytes + "M", image);
        run("mkfs.ext4", "-q", "-b", "4096", "-m", "0", "-E", "lazy_itable_init=0,lazy_journal_init=0", image);
        mount();
    }

    public String storeSetting() {
        return "sluice.store.path=" + root.resolve("data");
    }

    /** Goes on with what had reached the device. Whatever used the disk must be dead. */
    public void cutPower() {
        Path survivor = home.resolve("survivor");
        run("cp", "--sparse=always", image, survivor);
        run("umount", root);
        run("mv", survivor, image);
        mount();
    }

    /** Takes every free block, as another program might. */
    public void fill() {
        run("sh", "-c", "for size in 1M 4k; do dd if=/dev/zero bs=$size >> \"$0\"; sync -f \"$0\"; done", filler());
    }

    public long freeBytes() {
        return root.toFile().getUsableSpace();
    }

    private Path filler() {
        return root.resolve("filler");
    }

    private void mount() {
        run("mount", "-o", "loop,commit=300", image, root);
    }

    @Override
    public void close() throws IOException {
        run("umount", root);
        Files.delete(image);
    }
}
