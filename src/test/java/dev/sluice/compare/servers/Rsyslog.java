package dev.sluice.compare.servers;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.compare.load.Batches;
import dev.sluice.compare.load.Connection;
import dev.sluice.compare.load.Load;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.ResourceMeter;
import dev.sluice.testing.Harness;
import dev.sluice.testing.Ports;
import dev.sluice.testing.Shell;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;

/** rsyslog with a disk queue for an unreachable Kafka. Messages are sent by RELP, which acknowledges each one. */
public final class Rsyslog extends Peer {
    private static final String CONFIGURATION = """
            global(workDirectory="%s")
            module(load="%s")
            module(load="%s")
            template(name="asReceived" type="string" string="%%rawmsg%%")
            input(type="imrelp" address="127.0.0.1" port="%d" ruleset="forward")
            ruleset(name="forward" queue.type="Disk" queue.filename="queue" queue.size="20000000"
                    queue.maxFileSize="64m" queue.dequeueBatchSize="1024" queue.saveOnShutdown="on" %s) {
              action(type="omkafka" broker=["%s"] topic="load" template="asReceived"
                     resubmitOnFailure="on" keepFailedMessages="on" failedMsgFile="%1$s/failed"
                     action.resumeRetryCount="-1" action.resumeInterval="1" action.resumeIntervalMax="1"
                     confParam=["linger.ms=5", "enable.idempotence=true", "message.timeout.ms=0",
                                "reconnect.backoff.max.ms=1000"])
            }
            """;
    private static final String SYNCING = "queue.syncqueuefiles=\"on\" queue.checkpointInterval=\"1\"";
    private static final String OFFER = "relp_version=0\ncommands=syslog";

    private final int inFlight;
    private int transactions;

    public Rsyslog(boolean syncing, int inFlight) throws IOException {
        super(Harness.folder("rsyslog"), Ports.take(1));
        this.inFlight = inFlight;
        String program = installed("/usr/sbin/rsyslogd", "rsyslog");
        String modules = "/usr/lib/" + System.getProperty("os.arch").replace("amd64", "x86_64") + "-linux-gnu/rsyslog/";
        String text = CONFIGURATION.formatted(
                folder,
                installed(modules + "imrelp.so", "rsyslog-relp"),
                installed(modules + "omkafka.so", "rsyslog-kafka"),
                port,
                syncing ? SYNCING : "",
                SwitchableEndpoint.unreachable());
        launch(new ProcessBuilder(program, "-n", "-iNONE", "-f", writeConfiguration(text)));
    }

    @Override
    public Measurements intake(Workload workload) throws Exception {
        try (Connection connection = new Connection(port)) {
            connection.out.write(frame("open", OFFER));
            // Skips the rest of the response: its remaining lines, and the frame's trailer.
            String head = connection.line();
            connection.bytes(Integer.parseInt(head.split(" ", -1)[2]) - "200 OK".length());
            send(connection, workload.warmUp()).run();
            Measurements measurements = ResourceMeter.time(this, workload.messages, send(connection, workload));
            assertThat(queued())
                    .as("messages in rsyslog's queue")
                    .isEqualTo(workload.warmUp().messages + workload.messages);
            return measurements;
        }
    }

    private int queued() {
        return Integer.parseInt(Shell.succeed(folder, "cat queue.0* | grep --text --count ^+pszRawMsg")
                .strip());
    }

    private Load send(Connection connection, Workload workload) {
        // Frames are numbered, so none can be sent twice.
        List<byte[]> numbered = IntStream.range(0, workload.messages)
                .mapToObj(index -> frame("syslog", new String(workload.value(index), ISO_8859_1)))
                .toList();
        Workload once = new Workload(numbered, workload.messages);
        Batches frames = new Batches(once, Math.max(1, inFlight / 10), once::value);
        return connection.pipelined(frames, inFlight, same -> {
            String answer = connection.line();
            if (!answer.endsWith(" 200 OK")) {
                throw new IOException("rsyslog says " + answer);
            }
        });
    }

    private byte[] frame(String command, String data) {
        transactions++;
        return (transactions + " " + command + " " + data.length() + " " + data + "\n").getBytes(ISO_8859_1);
    }
}
