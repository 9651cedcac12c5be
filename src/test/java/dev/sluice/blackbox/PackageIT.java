package dev.sluice.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Harness;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.Ports;
import dev.sluice.testing.Shell;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** Tests the packages that deploy/package has built beside the native binary. */
@EnabledIfSystemProperty(named = "machine", matches = "debian")
@DisabledIfSystemProperty(named = "sluice.under.test", matches = ".*\\.jar")
class PackageIT {
    private static final boolean ARM = System.getProperty("os.arch").equals("aarch64");

    @Test
    void theDebInstallsRunsTheMainJobAndLeavesTheStoreAlone() {
        KafkaBroker kafka = KafkaBroker.shared();
        String topic = kafka.newTopic(1);
        Shell.succeed(
                Path.of("."),
                "unshare --mount --pid --fork --kill-child --mount-proc src/test/resources/package-test "
                        + Shell.quote(List.of(
                                packageFile("sluice_%s_%s.deb"),
                                String.valueOf(Ports.take(2)),
                                kafka.servers(),
                                topic)));
        assertThat(kafka.values(topic))
                .isEqualTo(IntStream.rangeClosed(1, 1000)
                        .mapToObj(Integer::toString)
                        .toList());
    }

    /** The emulator faults on any instruction that a Raspberry Pi 4, or an Atom, does not have. */
    @Test
    void theTarballRunsWhereItIsUnpackedAndOnAnOldProcessor() {
        KafkaBroker kafka = KafkaBroker.shared();
        String topic = kafka.newTopic(1);
        Shell.succeed(Harness.folder("tarball"), """
                tar -xf '%s' --strip-components=1
                export QUARKUS_HTTP_PORT=%d SLUICE_KAFKA_PORT=%d SLUICE_CLUSTER_CLOUD_SERVERS=%s
                %s ./sluice -Xmx192m run &
                until ./sluice status; do kill -0 $!; sleep 0.2; done
                seq 1000 | ./sluice send %s
                ./sluice flush --timeout 3m
                grep 'glibc 2\\.[0-9]' REQUIREMENTS
                test $(stat -c %%s sluice) -lt 110000000
                rm -r sluice data
                """.formatted(
                        packageFile("sluice-%s-linux-%s.tar.gz"),
                        Ports.take(1),
                        Ports.take(1),
                        kafka.servers(),
                        ARM ? "qemu-aarch64 -cpu cortex-a72" : "qemu-x86_64 -cpu Westmere",
                        topic));
        assertThat(kafka.values(topic).stream().distinct()).hasSize(1000);
    }

    private static String packageFile(String pattern) {
        return Path.of(System.getProperty("sluice.under.test"))
                .resolveSibling(pattern.formatted(System.getProperty("sluice.version"), ARM ? "arm64" : "amd64"))
                .toString();
    }
}
