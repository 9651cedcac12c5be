package dev.sluice.compare.servers;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unchecked;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.compare.load.Batches;
import dev.sluice.compare.load.Connection;
import dev.sluice.compare.load.Load;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.ArrivalCounter;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.ResourceMeter;
import dev.sluice.testing.Harness;
import dev.sluice.testing.Ports;
import dev.sluice.testing.Shell;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;

/** syslog-ng with its reliable disk buffer, for Kafka. It takes lines over TCP, and neither syncs nor acknowledges. */
public final class SyslogNg extends Peer {
    /** Its package conflicts with rsyslog's, so it is unpacked here and not installed. */
    private static final Path HOME = Path.of("target/compare/syslog-ng").toAbsolutePath();

    private static final String UNPACK = """
            rm -rf syslog-ng.part; mkdir syslog-ng.part; cd syslog-ng.part
            apt-get download syslog-ng-core syslog-ng-mod-rdkafka libglib2.0-0 libivykis0 libnet1 libpcre3 libwrap0 ||
              { echo "syslog-ng comes from Debian 12; try apt-get update" >&2; exit 1; }
            for package in *.deb; do dpkg --extract "$package" .; done
            mkdir libraries; cp -a usr/lib/syslog-ng/*.so* {usr/,}lib/*-gnu/*.so* libraries
            cd ..; mv syslog-ng.part syslog-ng
            """;
    private static final String CONFIGURATION = """
            @version: 3.38
            options { stats-freq(0); time-reopen(1); use-dns(no); dns-cache(no); };
            source lines {
              network(transport("tcp") ip("127.0.0.1") port(%d) flags(no-parse)
                      max-connections(1) log-fetch-limit(1000) log-iw-size(10000));
            };
            destination upstream {
              kafka-c(bootstrap-servers("%s") topic("%s") message("$MSG") %s
                      disk-buffer(dir("%s") reliable(yes) disk-buf-size(4000000000))
                      config("enable.idempotence" => "true", "linger.ms" => "5", "reconnect.backoff.max.ms" => "1000"));
            };
            log { source(lines); destination(upstream); flags(flow-control); };
            """;
    private static final String AWAITING_ACKS = "sync-send(yes) batch-lines(1000) batch-timeout(100)";
    private static final int POLL_MILLIS = 2;

    private final Connection connection;
    private long sent;

    public SyslogNg(String upstream, String topic, boolean awaitingAcks) throws IOException {
        super(Harness.folder("syslog-ng"), Ports.take(1));
        if (!Files.exists(HOME)) {
            Shell.succeed(Files.createDirectories(HOME.getParent()), UNPACK);
        }
        String text = CONFIGURATION.formatted(port, upstream, topic, awaitingAcks ? AWAITING_ACKS : "", folder);
        ProcessBuilder command = new ProcessBuilder(
                HOME + "/usr/sbin/syslog-ng",
                "--foreground",
                "--stderr",
                "--no-caps",
                "--module-path=" + HOME + "/usr/lib/syslog-ng/3.38",
                "--cfgfile=" + writeConfiguration(text),
                "--persist-file=" + folder.resolve("persist"),
                "--pidfile=" + folder.resolve("pid"),
                "--control=" + folder.resolve("ctl"));
        command.environment().put("LD_LIBRARY_PATH", HOME + "/libraries");
        launch(command);
        eventually(() -> assertThat(folder.resolve("ctl")).exists());
        connection = new Connection(port);
    }

    @Override
    public Measurements intake(Workload workload) throws Exception {
        send(workload.warmUp()).run();
        return ResourceMeter.time(this, workload.messages, send(workload));
    }

    /** syslog-ng sends no acknowledgements, so the load ends when its own counter includes the last line. */
    public Load send(Workload workload) {
        Batches lines = new Batches(workload, workload.perRequest(), workload::line);
        return () -> {
            lines.writeTo(connection.out);
            sent += workload.messages;
            new ArrivalCounter(() -> unchecked(this::buffered), POLL_MILLIS, () -> {}).awaitExactly(sent);
        };
    }

    private long buffered() throws IOException {
        try (SocketChannel control = SocketChannel.open(UnixDomainSocketAddress.of(folder.resolve("ctl")))) {
            control.write(US_ASCII.encode("STATS\n"));
            Map<String, Long> counters = new BufferedReader(Channels.newReader(control, US_ASCII))
                    .lines()
                    .takeWhile(line -> !line.equals("."))
                    .filter(line -> line.startsWith("dst.kafka"))
                    .map(line -> line.split(";", -1))
                    .collect(Collectors.toMap(cells -> cells[4], cells -> Long.valueOf(cells[5])));
            return counters.get("processed") - counters.get("dropped");
        }
    }

    @Override
    public void close() throws IOException {
        connection.close();
        super.close();
    }
}
